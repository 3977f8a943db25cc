/* A budget file, and each of its patterns tried on a name. */
#include "fuzz.h"

#include "analysis/budget.h"
#include "profile/pattern.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	AUTO_BUDGETS struct budgets budgets = { 0 };
	AUTO(error_free) struct error *err = budgets_read(&budgets, fd_path(fd).text);

	if (err)
		return 0;
	ARRAY_FOR_EACH(budget, budgets.list) {
		regex_t compiled;

		if (pattern_compile(budget->pattern, &compiled))
			abort();
		(void)regexec(&compiled, "std::vector<int>::push_back(int&&)", 0, NULL, 0);
		regfree(&compiled);
	}
	return 0;
}
