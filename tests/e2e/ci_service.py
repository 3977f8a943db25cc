"""Usage: ci_service.py github|gitlab FILE BRANCH [INPUT=VALUE]...

Stands in for a CI service: runs the steps of action.yml or of the GitLab template, and serves the
artifacts of earlier runs, which are in ./artifacts, on loopback. BRANCH may be fork:NAME.
"""
import http.server, json, os, pathlib, re, shutil, signal, subprocess, sys, tempfile, threading
import urllib.parse

service, file, branch, *given = sys.argv[1:]
given = dict(item.split("=", 1) for item in given)
documents = json.loads(subprocess.check_output(["yq", "-s", ".", file]))
store = pathlib.Path("artifacts").resolve()
store.mkdir(exist_ok=True)
TOKEN = "the-job's-token"


def stored():
    return [json.loads(path.read_text()) for path in sorted(store.glob("*.json"))]


class Api(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url = urllib.parse.urlparse(self.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        found = [a for a in stored() if a["name"] == query.get("name", query.get("job"))]
        body = None
        if TOKEN not in str(self.headers):
            pass
        elif url.path == "/repos/a/b/actions/artifacts":
            listed = [dict(a, archive_download_url=f"{api}/zip/{a['created_at']}") for a in found]
            body = json.dumps({"artifacts": listed if query["page"] == "1" else []}).encode()
        elif url.path.startswith("/zip/"):
            body = (store / (url.path[5:] + ".zip")).read_bytes()
        elif ref := re.fullmatch("/projects/1/jobs/artifacts/(.*)/download", url.path):
            for a in found:
                if a["branch"] == ref[1] and a["passed"]:
                    body = (store / (a["created_at"] + ".zip")).read_bytes()
        self.send_response(404 if body is None else 200)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


def upload(name, root, folder, passed):
    number = f"{len(stored()):04}"
    shutil.make_archive(str(store / number), "zip", root, folder)
    shutil.rmtree("last", ignore_errors=True)
    shutil.copytree(os.path.join(root, folder), "last")
    run = {"head_branch": branch.split(":")[-1], "repository_id": 1,
           "head_repository_id": 1 + (":" in branch)}
    (store / f"{number}.json").write_text(json.dumps(
        {"name": name, "branch": branch, "passed": passed, "created_at": number, "expired": False,
         "workflow_run": run}))


def shell(argv, env, cwd="."):
    step = subprocess.Popen(argv, env={**os.environ, **env}, cwd=cwd)
    signal.signal(signal.SIGTERM, lambda *_: step.send_signal(signal.SIGINT))  # a cancelled job
    return step.wait()


def restore_program(folder):
    os.makedirs(folder, exist_ok=True)
    shutil.copy(os.environ["ROOT"] + "/build/static/offcpu-rec", folder)
    shutil.copy(os.environ["ROOT"] + "/packaging/ci/offcpu-ci", folder)


def github():
    action, status, temp = documents[0], 0, tempfile.mkdtemp()
    given.update({"name": "test-0", "token": TOKEN, "main-branch": "main"})
    values = {f"inputs.{name}": given.get(name, spec.get("default", ""))
              for name, spec in action["inputs"].items()}
    fill = lambda text: re.sub(r"\$\{\{ (.*?) \}\}", lambda m: values[m[1]], text)
    env = {"GITHUB_API_URL": api, "GITHUB_REPOSITORY": "a/b", "GITHUB_SHA": "abc123",
           "GITHUB_REF_NAME": "main" if branch == "main" else "7/merge", "RUNNER_TEMP": temp,
           "GITHUB_ACTION_PATH": os.path.dirname(file), "GITHUB_OUTPUT": temp + "/output",
           "GITHUB_STEP_SUMMARY": os.path.abspath("summary.md")}
    open("summary.md", "w").close()
    for step in action["runs"]["steps"]:
        if status and not step.get("if", "").startswith("always()"):
            continue
        if step.get("uses", "").startswith("actions/cache@"):
            restore_program(fill(step["with"]["path"]))
        elif "uses" in step:
            upload(fill(step["with"]["name"]), fill(step["with"]["path"]), ".", not status)
        else:
            own = {name: fill(value) for name, value in step.get("env", {}).items()}
            status = shell(["bash", "-eo", "pipefail", "-c", step["run"]], {**env, **own},
                           fill(step.get("working-directory", "."))) or status
            for line in open(env["GITHUB_OUTPUT"]).read().splitlines():
                values["steps.where.outputs." + line.split("=")[0]] = line.split("=", 1)[1]
    return status


def gitlab():
    inputs = documents[0]["spec"]["inputs"]
    fill = lambda text: re.sub(r"\$\[\[ inputs\.(.*?) \]\]",
                               lambda m: given.get(m[1], inputs[m[1]].get("default", "")), text)
    shutil.rmtree("offcpu-rec", ignore_errors=True)
    restore_program(".offcpu-rec")
    for name, job in documents[1].items():
        env = {"CI_API_V4_URL": api, "CI_PROJECT_ID": "1", "CI_JOB_TOKEN": TOKEN,
               "CI_DEFAULT_BRANCH": "main", "CI_COMMIT_BRANCH": branch, "CI_COMMIT_SHA": "abc123"}
        for key, value in job["variables"].items():
            env[key] = (fill(value["value"]) if isinstance(value, dict)
                        else fill(value).replace("$CI_PROJECT_DIR", os.getcwd()))
        status = shell(["sh", "-ec", "\n".join(job["script"])], env)
        shell(["sh", "-ec", "\n".join(job.get("after_script", []))], env)
    upload(fill(name), ".", job["artifacts"]["paths"][0], not status)
    shutil.copy("last/summary.md", ".")
    return status


server = http.server.HTTPServer(("127.0.0.1", 0), Api)
api = f"http://127.0.0.1:{server.server_port}"
threading.Thread(target=server.serve_forever, daemon=True).start()
os.environ["no_proxy"] = "127.0.0.1"
sys.exit(1 if {"github": github, "gitlab": gitlab}[service]() else 0)
