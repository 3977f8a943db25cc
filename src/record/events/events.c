#include "record/events/events.h"

#include <time.h>

#include "base/units.h"
#include "perfdata/offcpu.h"
#include "record/events/fallback.h"
#include "record/events/user_regs.h"

#define ALL_RINGS_SIZE (32 * MIB)
#define SMALLEST_DEFAULT_RING MIB
#define LARGEST_DEFAULT_RING (8 * MIB)
#define SMALLEST_SIDEBAND_RING (MIB / 2)
#define SIDEBAND_RINGS_PER_DEFAULT_RING 4
/* Older perf refuses a larger attr. */
#define FILE_ATTR_SIZE 128
#define TRAILER (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static struct perf_event_attr software_event(uint64_t config, uint64_t sample_type)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .size = FILE_ATTR_SIZE,
					 .config = config,
					 .sample_period = 1,
					 .sample_type = sample_type,
					 .use_clockid = true,
					 .clockid = CLOCK_MONOTONIC };
}

static struct perf_event_attr with_sideband(struct perf_event_attr attr)
{
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
	attr.sample_id_all = true;
	return attr;
}

static size_t default_ring_pages(size_t cpu_count)
{
	size_t size = LARGEST_DEFAULT_RING;

	while (size > SMALLEST_DEFAULT_RING && size * cpu_count > ALL_RINGS_SIZE)
		size /= 2;
	return size / (size_t)getpagesize();
}

static void make_requests(const struct events_options *options, size_t cpu_count,
			  struct event_request requests[LIVE_EVENT_COUNT])
{
	size_t pages = options->ring_pages ? options->ring_pages : default_ring_pages(cpu_count);
	size_t sideband_pages = MAX(default_ring_pages(cpu_count) / SIDEBAND_RINGS_PER_DEFAULT_RING,
				    SMALLEST_SIDEBAND_RING / (size_t)getpagesize());

	requests[LIVE_OUTPUT] = (struct event_request){
		.name = "bpf-output",
		.attr = software_event(PERF_COUNT_SW_BPF_OUTPUT, PERF_SAMPLE_RAW),
		.ring_pages = pages,
		.wake_divisor = 8,
	};
	/* Wakes the reader at once, to get hold of a mapped file while it exists. */
	requests[LIVE_SIDEBAND] = (struct event_request){
		.name = "dummy",
		.attr = with_sideband(software_event(PERF_COUNT_SW_DUMMY, TRAILER)),
		.ring_pages = MIN(pages, sideband_pages),
	};
	requests[LIVE_CLOCK] = (struct event_request){
		.name = EVENT_NAME_CPU,
		.attr = software_event(PERF_COUNT_SW_CPU_CLOCK, 0),
	};
	requests[LIVE_CLOCK].attr.sample_period = options->tick_ns;
	requests[LIVE_CLOCK].attr.exclude_idle = true;
}

static struct error *check_changes(const struct event_request *asked,
				   const struct event_request *got)
{
	if (got->attr.sample_type != asked->attr.sample_type ||
	    got->attr.sample_id_all != asked->attr.sample_id_all ||
	    got->attr.clockid != asked->attr.clockid || !got->attr.use_clockid ||
	    got->attr.write_backward || !got->ring_pages != !asked->ring_pages)
		return error_new("the fallback changed the layout, clock or ring of the event %s",
				 asked->name);
	return NULL;
}

static size_t rings_size(const struct event_request requests[LIVE_EVENT_COUNT])
{
	return (requests[LIVE_OUTPUT].ring_pages + requests[LIVE_SIDEBAND].ring_pages) *
	       (size_t)getpagesize();
}

/* The live events' ids all name the first event of the file. The others get ids of their own. */
static struct error *make_file_events(const struct events_options *options, struct events *events)
{
	uint64_t fields = TRAILER | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
	/* Not bpf-output, whose RAW newer perf would parse in a layout of its own. */
	struct perf_event_attr attr =
		software_event(PERF_COUNT_SW_CONTEXT_SWITCHES, fields | PERF_SAMPLE_RAW);
	AUTO_ARRAY ARRAY(uint64_t) ids = { 0 };
	uint64_t last_id = 0;

	for (size_t request = LIVE_OUTPUT; request <= LIVE_SIDEBAND; request++) {
		EVLIST_FOR_EACH(event, &events->evlist, request) {
			if (!ARRAY_PUSH(ids, event->id))
				return error_no_memory();
			last_id = MAX(last_id, event->id);
		}
	}
	if (!ids.count)
		return error_new("no CPU is online");

	attr.sample_id_all = true;
	attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = user_regs_mask();
	attr.sample_stack_user = RECORD_MAX_SIZE;
	struct perf_event_attr first = with_sideband(attr);
	TRY(event_new(&first, EVENT_NAME_WAIT, ids.items, ids.count, 0, &events->wait));
	TRY(event_new(&attr, EVENT_NAME_WAKER, &(uint64_t){ last_id + 1 }, 1, 1, &events->waker));
	if (!options->tick_ns)
		return NULL;
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_period = options->tick_ns;
	return event_new(&attr, EVENT_NAME_CPU, &(uint64_t){ last_id + 2 }, 1, 2, &events->tick);
}

struct error *events_open(const struct events_options *options, struct events *events)
{
	struct open_fallback standard = { default_fallback, (void *)options->log };
	struct event_request asked[LIVE_EVENT_COUNT], requests[LIVE_EVENT_COUNT];
	size_t count = options->tick_ns ? LIVE_EVENT_COUNT : LIVE_CLOCK;
	AUTO_ARRAY cpu_list cpus = { 0 };

	TRY(cpu_list_online(&cpus));
	make_requests(options, cpus.count, asked);
	memcpy(requests, asked, sizeof(asked));
	TRY(evlist_open(requests, count, &cpus,
			options->fallback.retry ? &options->fallback : &standard,
			options->open_threads, &events->evlist));
	for (size_t i = 0; i < count; i++)
		TRY(check_changes(&asked[i], &requests[i]));
	if (rings_size(requests) < rings_size(asked))
		log_warning(options->log,
			    "shrank each CPU's rings from %s to %s, so a burst may be lost; raise "
			    "'ulimit -l' or add CAP_IPC_LOCK",
			    size_text(rings_size(asked)).text,
			    size_text(rings_size(requests)).text);
	events->ring_size = requests[LIVE_OUTPUT].ring_pages * (size_t)getpagesize();
	return make_file_events(options, events);
}

struct error *events_announce(const struct events *events, struct tool *chain)
{
	const struct event *all[] = { events->wait, events->waker, events->tick };

	for (size_t i = 0; i < COUNT_OF(all) && all[i]; i++) {
		struct record rec = event_record(all[i]);

		TRY(chain->record(chain, &rec));
	}
	return NULL;
}

void events_release(struct events *events)
{
	evlist_close(&events->evlist);
	event_free(events->wait);
	event_free(events->waker);
	event_free(events->tick);
	*events = (struct events){ 0 };
}
