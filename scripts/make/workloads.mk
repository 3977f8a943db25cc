# Each tests/workloads/NAME.c becomes $(BUILD)/workloads/NAME, built as a distribution would build
# it (no frame pointers), but with every call kept so that tests know the stack.

WORKLOADS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
WORKLOAD_CFLAGS := -D_GNU_SOURCE -std=gnu11 -O2 -g -fomit-frame-pointer -fno-inline \
	-fno-optimize-sibling-calls -pthread -Wall -Wextra

.PHONY: workloads
workloads: $(WORKLOADS)

$(BUILD)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_CFLAGS) -o $@ $<
