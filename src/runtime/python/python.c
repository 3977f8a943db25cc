#include "runtime/python/python.h"

#include "runtime/python/paths.h"

const struct runtime python_runtime = {
	.language = SCRIPT_PYTHON,
	.owner_of = python_owner_of,
	.is_interpreter = python_is_interpreter,
};
