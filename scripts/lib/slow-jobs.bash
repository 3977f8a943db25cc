# Real jobs with a planted cause, for the benchmark of estimates. Each is two functions, run in a
# folder of its own:
#   prepare_NAME        once; sets `question` to the options that ask `why` about the change
#   run_NAME before|after  sets `job` to the command, without the change and with it
# shellcheck shell=bash disable=SC2034 # the benchmark reads question, job and options

# c_file NAME FUNCTIONS: takes the compiler a time that grows with FUNCTIONS.
c_file() {
	seq "$2" | awk -v name="$1" '{ printf "int %s%d(int *p, int n) { int s = 0;", name, $1
		printf " for (int i = 0; i < n; i++) s += p[i] * %d / (i + 1); return s; }\n", $1 }' >"$1.c"
}

c_project() {
	local name
	for name in "$@"; do
		c_file "$name" 90
	done
	echo 'int main(void) { return 0; }' >main.c
	# shellcheck disable=SC2016 # for make
	printf 'CFLAGS = -O2\napp: %s main.o\n\t$(CC) -o $@ $^\n' "${*/%/.o}" >Makefile
}

prepare_make_slow_file() {
	c_project slow {a..j}
	question=(--faster 'slow\.[cso]')
}

run_make_slow_file() {
	c_file slow "$([[ $1 == before ]] && echo 1200 || echo 0)"
	job=(make -sB -j2)
}

prepare_make_two_cpus() {
	c_project {a..l}
	question=(--cpus 2)
}

run_make_two_cpus() {
	job=(make -sB -j2)
	[[ $1 == after ]] || pinned=yes
}

prepare_ninja_header() {
	c_project {a..f}
	sed -i '1i #include "table.h"' {d..f}.c
	cat >CMakeLists.txt <<-'EOF'
		cmake_minimum_required(VERSION 3.13)
		project(app C)
		add_custom_command(OUTPUT table.h COMMAND sh ${CMAKE_SOURCE_DIR}/generate.sh)
		add_library(early a.c b.c c.c)
		add_executable(app main.c d.c e.c f.c table.h)
		target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
		target_link_libraries(app early)
	EOF
	cmake -S . -B out -G Ninja -DCMAKE_C_FLAGS=-O2 >/dev/null
	question=(--faster '^sleep=50')
}

run_ninja_header() {
	echo "sleep $([[ $1 == before ]] && echo 2 || echo 1); : >table.h" >generate.sh
	ninja -C out -t clean >/dev/null
	job=(ninja -C out -j2)
}

prepare_script_branches() {
	question=(--faster '^sleep 1\.5')
}

run_script_branches() {
	job=(sh -c "sleep 0.2; sleep $([[ $1 == before ]] && echo 1.5 || echo 0) & sleep 0.9 & wait; sleep 0.3")
}

# pytest_suite SECONDS_OF_THE_SLOW_HELPER
pytest_suite() {
	cat >test_shop.py <<-EOF
		import time, pytest
		def settle():
		    time.sleep($1)
		@pytest.mark.parametrize("n", range(40))
		def test_order(n):
		    time.sleep(0.02)
		    if n % 5 == 0:
		        settle()
	EOF
}

prepare_pytest() {
	question=(--faster 'settle=75')
}

run_pytest() {
	pytest_suite "$([[ $1 == before ]] && echo 0.2 || echo 0.05)"
	job=(/usr/bin/python3 -B -m pytest -q -p no:cacheprovider)
}

prepare_pytest_xdist() {
	question=(--faster settle)
}

run_pytest_xdist() {
	pytest_suite "$([[ $1 == before ]] && echo 0.4 || echo 0)"
	job=(/usr/bin/python3 -B -m pytest -q -p no:cacheprovider -n 2)
}

prepare_pipeline() {
	seq 1500000 >numbers
	question=(--faster '^xz')
}

run_pipeline() {
	job=(sh -c "gzip -9 <numbers | $([[ $1 == before ]] && echo xz -6 || echo cat) | sha256sum")
}

prepare_xargs_two_cpus() {
	seq 400000 | tee part{1..8} >/dev/null
	question=(--cpus 2)
}

run_xargs_two_cpus() {
	job=(sh -c 'ls part? | xargs -P2 -n1 bzip2 -9 -c')
	[[ $1 == after ]] || pinned=yes
}

prepare_lock_convoy() {
	cat >convoy.py <<-'EOF'
		import sys, threading, time
		ledger = threading.Lock()
		def write_entry():
		    time.sleep(float(sys.argv[1]))
		def think():
		    time.sleep(0.02)
		def clerk():
		    for _ in range(12):
		        think()
		        with ledger:
		            write_entry()
		for _ in range(4):
		    threading.Thread(target=clerk).start()
	EOF
	question=(--faster 'write_entry=50')
}

run_lock_convoy() {
	job=(/usr/bin/python3 convoy.py "$([[ $1 == before ]] && echo 0.04 || echo 0.02)")
}

prepare_node_server() {
	cat >shop.js <<-'EOF'
		const server = require("http").createServer((request, response) =>
			setTimeout(() => response.end(), Number(process.argv[2])));
		server.listen(0, "127.0.0.1", () => {
			const url = `http://127.0.0.1:${server.address().port}/[1-10]`;
			require("child_process").execFile("curl", ["-s", "--noproxy", "*", url], () => server.close());
		});
	EOF
	question=(--faster 'timer=50')
}

run_node_server() {
	job=(node shop.js "$([[ $1 == before ]] && echo 150 || echo 75)")
}

prepare_short_waits() {
	cat >pair.py <<-'EOF'
		import os, socket, sys, time
		client, server = socket.socketpair()
		def look_up():
		    time.sleep(float(sys.argv[1]))
		if os.fork() == 0:
		    client.close()
		    while server.recv(1):
		        look_up()
		        server.send(b"x")
		    os._exit(0)
		for _ in range(2500):
		    client.send(b"x")
		    client.recv(1)
		    time.sleep(0.0001)
	EOF
	# The kernel lets a timer run 50 us late.
	question=(--faster 'look_up=46')
}

run_short_waits() {
	job=(/usr/bin/python3 pair.py "$([[ $1 == before ]] && echo 0.0006 || echo 0.0003)")
}

prepare_postgresql() {
	local as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)
	export PGHOST=$PWD/database PGUSER=bench PGDATABASE=postgres
	chmod a+x "$SCRATCH"
	install -d -o nobody "$PGHOST"
	"${as_nobody[@]}" initdb -N -A trust -U bench -D "$PGHOST" >/dev/null
	"${as_nobody[@]}" postgres -D "$PGHOST" -k "$PGHOST" -h '' -F >server.log 2>&1 &
	wait_until psql -qc 'create table stock as select 1 as n'
	question=(--faster 'pg_sleep=50')
}

run_postgresql() {
	echo "begin; update stock set n = n + 1;
		select pg_sleep($([[ $1 == before ]] && echo 0.06 || echo 0.03)); commit;" >order.sql
	options=(-a)
	job=(pgbench -n -c 3 -t 10 -f order.sql)
}
