#include "sandbox.h"

#include <elf.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/table.h"

static char top[PATH_MAX];
static struct table paths;

int sandbox_enter(UNUSED void **state)
{
	char name[PATH_MAX];

	snprintf(name, sizeof(name), "%s/offcpu-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(name) || chdir(name) < 0 || !getcwd(top, sizeof(top)))
		return -1;
	unsetenv("PERF_BUILDID_DIR");
	unsetenv("DEBUGINFOD_URLS");
	unsetenv("SUDO_UID");
	return setenv("HOME", top, 1);
}

static int remove_one(const char *path, UNUSED const struct stat *status, UNUSED int type,
		      UNUSED struct FTW *position)
{
	return remove(path);
}

int sandbox_leave(UNUSED void **state)
{
	table_release(&paths);
	return chdir("/") < 0 ? -1 : nftw(top, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

const char *sandbox_path(const char *path)
{
	char whole[2 * PATH_MAX];
	int length = snprintf(whole, sizeof(whole), "%s/%s", top, path);

	return table_key(table_intern(&paths, whole, (size_t)length, 0, NULL), NULL);
}

void sandbox_write(const char *path, const void *data, size_t size)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *above = strndup(path, (size_t)(slash - path));

		mkdir(above, 0755);
	}

	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0755);
	expect_success(write_all(fd, data, size));
}

void sandbox_write_text(const char *path, const char *text)
{
	sandbox_write(path, text, strlen(text));
}

struct build_id sandbox_id(const char *hex)
{
	struct build_id id = { 0 };

	if (*hex)
		expect_success(build_id_parse(hex, &id));
	return id;
}

void sandbox_write_program(const char *path, const char *id)
{
	struct build_id parsed = sandbox_id(id);
	union program {
		struct {
			Elf64_Ehdr header;
			Elf64_Phdr code, notes;
			Elf64_Nhdr note;
			char owner[4];
			uint8_t id[BUILD_ID_MAX_SIZE];
		};
		uint8_t bytes[SANDBOX_CODE_OFFSET + SANDBOX_CODE_SIZE];
	} program = { .bytes = { 0 } };

	program.header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = EM_X86_64,
		.e_phoff = offsetof(union program, code),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = parsed.size ? 2 : 1,
	};
	program.code = (Elf64_Phdr){ .p_type = PT_LOAD,
				     .p_flags = PF_R | PF_X,
				     .p_offset = SANDBOX_CODE_OFFSET,
				     .p_filesz = SANDBOX_CODE_SIZE,
				     .p_memsz = SANDBOX_CODE_SIZE };
	program.notes =
		(Elf64_Phdr){ .p_type = PT_NOTE,
			      .p_offset = offsetof(union program, note),
			      .p_filesz = sizeof(program.note) + sizeof("GNU") + parsed.size };
	program.note = (Elf64_Nhdr){ sizeof("GNU"), parsed.size, NT_GNU_BUILD_ID };
	memcpy(program.owner, "GNU", sizeof("GNU"));
	memcpy(program.id, parsed.bytes, sizeof(program.id));
	sandbox_write(path, &program, sizeof(program));
}

void expect_success(struct error *err)
{
	if (err)
		fail_msg("%s", err->message);
}

void expect_failure(struct error *err, const char *part_of_message)
{
	if (!err || !strstr(err->message, part_of_message))
		fail_msg("no '%s' in: %s", part_of_message, err ? err->message : "success");
	error_free(err);
}

void expect_content(int fd, const char *text)
{
	AUTO_CLOSE int owned = fd;
	AUTO_BUFFER struct buffer content = { 0 };

	expect_success(read_to_end(owned, 1 << 20, &content));
	assert_string_equal(buffer_string(&content), text);
}

size_t count_open_descriptors(void)
{
	AUTO(closedir) DIR *directory = opendir("/proc/self/fd");
	size_t count = 0;

	while (directory && readdir(directory))
		count++;
	return count;
}
