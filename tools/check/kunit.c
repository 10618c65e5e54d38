// SPDX-License-Identifier: GPL-2.0
/*
 * Run the KUnit suites that are linked into this program, and print TAP.
 * With an argument, run only the cases whose names contain it.
 */
#include <kunit/test.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT_SECONDS	60

static const char *wanted = "";
static unsigned int nr_run, nr_failed;
/* In the process of one case. */
static bool has_failed;

static void print_line(const char *format, va_list arguments)
{
	vprintf(format, arguments);
	if (format[strlen(format) - 1] != '\n')
		putchar('\n');
}

void kunit_print(const char *format, ...)
{
	va_list arguments;

	if (!*format)
		return;
	printf("# ");
	va_start(arguments, format);
	print_line(format, arguments);
	va_end(arguments);
}

void kunit_fail(const char *file, int line, const char *format, ...)
{
	va_list arguments;

	has_failed = true;
	printf("# %s:%d: ", file, line);
	va_start(arguments, format);
	print_line(format, arguments);
	va_end(arguments);
}

void kunit_abort(void)
{
	_exit(EXIT_FAILURE);
}

/* The case runs in a child, so that a crash or an endless loop fails that case alone. */
static bool passes(const struct kunit_suite *suite, const struct kunit_case *entry,
		   const void *parameter)
{
	pid_t child = fork();
	int status;

	if (!child) {
		struct kunit test = { .param_value = parameter };

		alarm(TIMEOUT_SECONDS);
		if (suite->init && suite->init(&test))
			kunit_fail_current_test("the suite's init failed");
		else
			entry->run_case(&test);
		if (suite->exit)
			suite->exit(&test);
		_exit(has_failed);
	}
	if (child < 0 || waitpid(child, &status, 0) != child) {
		kunit_print("cannot run the case: %m");
		return false;
	}
	if (WIFSIGNALED(status))
		kunit_print("ended by a signal: %s", strsignal(WTERMSIG(status)));
	return !status;
}

static void run(const struct kunit_suite *suite, const struct kunit_case *entry,
		const void *parameter, const char *description)
{
	char name[3 * KUNIT_PARAM_DESC_SIZE];
	bool passed;

	snprintf(name, sizeof(name), "%s.%s%s%s", suite->name, entry->name, *description ? "." : "",
		 description);
	if (!strstr(name, wanted))
		return;
	passed = passes(suite, entry, parameter);
	nr_failed += !passed;
	printf("%s %u %s\n", passed ? "ok" : "not ok", ++nr_run, name);
}

static void run_with_each_parameter(const struct kunit_suite *suite, const struct kunit_case *entry)
{
	char description[KUNIT_PARAM_DESC_SIZE] = "";
	const void *parameter = NULL;

	if (!entry->generate_params)
		return run(suite, entry, NULL, description);
	while ((parameter = entry->generate_params(parameter, description)))
		run(suite, entry, parameter, description);
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (argc > 1)
		wanted = argv[1];
	for (struct kunit_suite **suite = __start_suites; suite < __stop_suites; suite++)
		for (const struct kunit_case *entry = (*suite)->test_cases; entry->name; entry++)
			run_with_each_parameter(*suite, entry);
	printf("1..%u\n", nr_run);
	return nr_failed || !nr_run;
}
