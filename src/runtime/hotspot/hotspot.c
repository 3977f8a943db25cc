#include "runtime/hotspot/hotspot.h"

#include <stdatomic.h>

#include "base/text.h"
#include "base/units.h"
#include "locate/elf_source.h"
#include "runtime/hotspot/java_threads.h"
#include "runtime/interface/observer.h"
#include "unwind/load_bias.h"

#define WORD 8
#define LOOK_INTERVAL_NS (10 * NS_PER_MS)
#define MAX_WALK_TRIES 3
#define KERNEL_NAME_LENGTH 15

/* An observer's state. */
struct jvm {
	struct vm vm;
	struct vm_tables tables;
	const struct arch *arch;
	struct java_threads threads;
	_Atomic enum layout_status status;
	atomic_bool is_forbidden;

	/* What a job is asked, and what it answers. */
	uint64_t begin_ns, end_ns;
	bool is_new_sample;
	struct java_walk_start start;
	struct buffer dump;
	struct java_stack stack;
	char thread_name[JAVA_THREAD_NAME_SIZE];
};

struct hotspot {
	struct runtime_context context;
	struct observers observers;
	bool told_of_version, told_of_permission;
	struct script_stack found; /* for the sample that is being unwound */
};

static void layout_job(void *state)
{
	struct jvm *jvm = state;

	jvm->vm.memory.fresh_from_ns = monotonic_ns();
	if (jvm->status == LAYOUT_NOT_YET)
		jvm->status = vm_layout_read(&jvm->vm.memory, &jvm->tables, &jvm->vm.layout);
}

static uint64_t look(void *state)
{
	struct jvm *jvm = state;

	layout_job(jvm);
	if (jvm->status == LAYOUT_KNOWN)
		java_threads_look(&jvm->threads, &jvm->vm, jvm->arch);
	jvm->is_forbidden = jvm->vm.memory.os_code == EPERM;
	return jvm->vm.memory.os_code || jvm->status == LAYOUT_UNKNOWN ? OBSERVER_NEVER
								       : LOOK_INTERVAL_NS;
}

static void walk_job(void *state)
{
	struct jvm *jvm = state;

	/* Until the next sample, the frames of this one point at the names. */
	if (jvm->is_new_sample)
		vm_trim(&jvm->vm);
	vm_turn_to(&jvm->vm, jvm->begin_ns, jvm->end_ns);
	vm_check_era(&jvm->vm);
	for (unsigned tries = 0; tries < MAX_WALK_TRIES; tries++) {
		java_stack_walk(&jvm->vm, &jvm->start, &jvm->stack);
		if (vm_check_era(&jvm->vm))
			return;
	}
	jvm->stack.depth = jvm->stack.entry_fp = 0;
}

static void name_job(void *state)
{
	struct jvm *jvm = state;
	const char *name = java_threads_name(&jvm->threads, jvm->start.dump.address, jvm->begin_ns,
					     jvm->end_ns);

	snprintf(jvm->thread_name, sizeof(jvm->thread_name), "%s", name ?: "");
}

static void release(void *state)
{
	struct jvm *jvm = state;

	vm_release(&jvm->vm);
	java_threads_release(&jvm->threads);
	buffer_release(&jvm->dump);
	free(jvm);
}

static struct error *create(const struct runtime_context *context, void **self)
{
	static const struct observer_kind kind = { "Java", look, release };
	struct hotspot *hotspot = calloc(1, sizeof(*hotspot));

	if (!hotspot)
		return error_no_memory();
	hotspot->context = *context;
	hotspot->observers = (struct observers){ .kind = &kind, .log = context->log };
	*self = hotspot;
	return NULL;
}

static void destroy(void *self)
{
	struct hotspot *hotspot = self;

	observers_release(&hotspot->observers);
	free(hotspot);
}

static bool is_interpreter(const char *path)
{
	const char *name = strrchr(path, '/');

	return name && starts_with(name, "/libjvm.so");
}

static bool find_tables(const struct elf_file *file, uint64_t bias, struct vm_tables *out)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".dynsym", &header);
	Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name) ?: "";

		if (strcmp(name, "gHotSpotVMStructs") == 0)
			out->fields = bias + symbol.st_value;
		else if (strcmp(name, "gHotSpotVMTypes") == 0)
			out->types = bias + symbol.st_value;
	}
	return out->fields && out->types;
}

static struct error *on_mmap(struct hotspot *hotspot, const struct record *rec)
{
	struct mmap_fields fields;

	TRY(mmap_parse(rec, &fields));
	if (!is_interpreter(fields.path))
		return NULL;

	struct machine *machine = hotspot->context.machine;
	struct process *process = machine_find_process(machine, fields.pid);
	const struct mapping *mapping =
		machine_find_mapping(machine, process, PERF_RECORD_MISC_USER, fields.start);
	if (!process || !mapping)
		return NULL;

	AUTO(elf_file_free)
	struct elf_file *file = elf_file_open(
		&(struct elf_source){ hotspot->context.locator, process, mapping->file });
	const struct arch *arch = arch_named("");
	struct vm_tables tables = { 0 };
	uint64_t bias;
	if (!file || !arch || file->machine != arch->elf_machine || !file->is_64_bit ||
	    !find_load_bias(file, mapping, &bias) || !find_tables(file, bias, &tables))
		return NULL;

	struct jvm *jvm = calloc(1, sizeof(*jvm));
	if (!jvm)
		return error_no_memory();
	jvm->vm.memory.pid = process->pid;
	jvm->tables = tables;
	jvm->arch = arch;
	observers_add(&hotspot->observers, process, jvm);
	return NULL;
}

static struct error *update(void *self, const struct record *rec)
{
	struct hotspot *hotspot = self;

	if (rec->type == PERF_RECORD_MMAP2)
		return on_mmap(hotspot, rec);
	return observers_update(&hotspot->observers, rec);
}

static void add_found(struct hotspot *hotspot, const struct java_frame *frame, size_t native_index)
{
	script_stack_add(&hotspot->found,
			 (struct script_frame){ .language = SCRIPT_JAVA,
						.function = frame->method,
						.file = frame->file,
						.line = frame->line,
						.native_index = (uint32_t)native_index,
						.stands_in = true });
}

/* Each method keeps its address, for perf and its maps. Stubs are left out, but for a leaf. */
static void add_run(struct hotspot *hotspot, const struct java_stack *run,
		    struct unwound_stack *native)
{
	bool is_leaf = native->depth == 1;

	if (is_leaf && run->stub)
		add_found(hotspot, &(struct java_frame){ run->stub, "", 0 }, 0);
	else
		native->depth--;
	for (size_t i = 0; i < run->depth; i++) {
		const struct java_place *place = &run->places[i];

		add_found(hotspot, &run->frames[i], native->depth);
		if (!place->is_inlined && !unwound_stack_add(native, place->pc, place->sp))
			break;
	}
}

static bool walk(void *context, const struct unwind_input *input, struct registers *registers,
		 struct unwound_stack *native)
{
	struct hotspot *hotspot = context;
	struct observer *observer = observers_find(&hotspot->observers, input->process);
	if (!observer)
		return false;

	struct jvm *jvm = observer_state(observer);
	const struct arch *arch = input->arch;
	buffer_clear(&jvm->dump);
	buffer_put(&jvm->dump, input->dump.bytes.data, input->dump.bytes.size);
	jvm->start = (struct java_walk_start){
		.arch = arch,
		.dump = { .address = input->dump.address,
			  .bytes = { jvm->dump.data, jvm->dump.size } },
		.registers = *registers,
		.after_call = native->depth > 1 &&
			      native->frames[native->depth - 1] == registers->values[arch->pc],
	};
	jvm->is_new_sample = !hotspot->found.depth;
	if (!observer_run(observer, walk_job) || (!jvm->stack.depth && !jvm->stack.entry_fp) ||
	    (!jvm->stack.depth && !jvm->stack.stub && native->depth == 1))
		return false;
	add_run(hotspot, &jvm->stack, native);

	uint64_t record = jvm->stack.entry_fp, fp, pc;
	registers->known = 0;
	if (record && stack_dump_read(&input->dump, record, &fp) &&
	    stack_dump_read(&input->dump, record + WORD, &pc)) {
		registers_set(registers, arch->fp, fp);
		registers_set(registers, arch->pc, pc);
		registers_set(registers, arch->sp, record + 2 * WORD);
	}
	return true;
}

static void tell_of_trouble(struct hotspot *hotspot, const struct jvm *jvm)
{
	if (jvm->status == LAYOUT_UNKNOWN && !TAKE_LEAVING(hotspot->told_of_version, true))
		log_warning(hotspot->context.log,
			    "the methods of Java %u are not named; those of " KNOWN_VERSIONS " are",
			    jvm->vm.layout.version);
	if (jvm->is_forbidden && !TAKE_LEAVING(hotspot->told_of_permission, true))
		log_warning(hotspot->context.log,
			    "Java methods are not named, as the process cannot be read; "
			    "add CAP_SYS_PTRACE");
}

/* The kernel cuts a name short, and is never told that of the main thread. */
static struct error *name_thread(struct hotspot *hotspot, struct observer *observer,
				 const struct runtime_sample *sample)
{
	struct machine *machine = hotspot->context.machine;
	const struct thread *thread = machine_find_thread(machine, sample->who.tid);
	const struct thread *first = machine_find_thread(machine, sample->who.pid);
	struct jvm *jvm = observer_state(observer);

	if (!thread || !first || thread == first)
		return NULL;

	bool is_unnamed = strcmp(thread->comm, first->comm) == 0;
	jvm->start.dump.address = sample->input.dump.address;
	if ((!is_unnamed && strlen(thread->comm) != KERNEL_NAME_LENGTH) ||
	    !observer_run_here(observer, name_job) || !jvm->thread_name[0] ||
	    strcmp(jvm->thread_name, thread->comm) == 0 ||
	    (!is_unnamed && !starts_with(jvm->thread_name, thread->comm)))
		return NULL;

	AUTO_BUFFER struct buffer scratch = { 0 };
	struct comm_fields fields = { sample->who.pid, sample->who.tid, false, jvm->thread_name };
	struct record rec;
	TRY(comm_build(&scratch, sample->event, &fields, &sample->who, &rec));
	TRY(machine_update(machine, &rec));
	return sample->next->record(sample->next, &rec);
}

static struct error *prepare(void *self, struct runtime_sample *sample)
{
	struct hotspot *hotspot = self;
	struct observer *observer = observers_find(&hotspot->observers, sample->input.process);

	hotspot->found.depth = 0;
	if (!observer)
		return NULL;

	struct jvm *jvm = observer_state(observer);
	if (jvm->status == LAYOUT_NOT_YET && !observer_run(observer, layout_job))
		return NULL;
	tell_of_trouble(hotspot, jvm);
	if (jvm->status != LAYOUT_KNOWN)
		return NULL;
	jvm->end_ns = sample->who.time;
	jvm->begin_ns = sample->wait ? sample->wait->begin_ns : sample->who.time;
	sample->input.jit = (struct jit_walker){ walk, hotspot };
	return name_thread(hotspot, observer, sample);
}

static struct error *add_frames(void *self, struct runtime_sample *sample)
{
	const struct hotspot *hotspot = self;

	for (size_t i = 0; i < hotspot->found.depth; i++)
		script_stack_add(sample->script, hotspot->found.frames[i]);
	return NULL;
}

/* A recording does not say which jar a class came from, so this goes by its package. */
static enum code_owner owner_of(const char *function, const char *file)
{
	static const char *const platform[] = { "java.", "javax.", "jdk.", "sun.", "com.sun." };
	static const char *const libraries[] = {
		"org.junit.",
		"junit.",
		"org.testng.",
		"org.apache.",
		"org.gradle.",
		"org.mockito.",
		"org.awaitility.",
		"org.springframework.",
		"org.eclipse.",
		"org.codehaus.",
		"com.google.common.",
		"io.netty.",
		"kotlin.",
		"kotlinx.",
		"scala.",
		"groovy.",
		"clojure.",
	};

	if (!file[0]) /* a stub, or a class that the VM made */
		return CODE_OF_RUNTIME;
	for (size_t i = 0; i < COUNT_OF(platform); i++)
		if (starts_with(function, platform[i]))
			return CODE_OF_RUNTIME;
	for (size_t i = 0; i < COUNT_OF(libraries); i++)
		if (starts_with(function, libraries[i]))
			return CODE_OF_LIBRARY;
	return CODE_OF_USER;
}

const struct runtime hotspot_runtime = {
	.language = SCRIPT_JAVA,
	.create = create,
	.destroy = destroy,
	.update = update,
	.prepare = prepare,
	.add_frames = add_frames,
	.owner_of = owner_of,
	.is_interpreter = is_interpreter,
};
