// SPDX-License-Identifier: GPL-2.0
/* Whole chains out of the machine's own libraries: OpenSSL's assembly, and all of LLVM. */
#include <alloca.h>
#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include "lib/harness.h"

#define OPENSSL		"libcrypto.so.3"
#define LLVM		"/usr/lib*/{,x86_64-linux-gnu/}libLLVM{.so.*,-*.so*}"
#define DATA_SIZE	16384
#define STACK_DEPTHS	32

/* Every function here takes words and returns one. */
typedef long (*function_t)(long a, long b, long c, long d, long e);

static void *library;
static const char *algorithm;
static char data[DATA_SIZE];

static function_t find(const char *name)
{
	return dlsym(library, name) ?: (die("the library has no %s", name), NULL);
}

static function_t hot_function;
static long hot_arguments[5];
static struct truth hot_truth;

static int find_hot_segment(struct dl_phdr_info *object, size_t size, void *unused)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		hot_truth.start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
		hot_truth.end = hot_truth.start + object->dlpi_phdr[i].p_memsz;
		if ((uintptr_t)hot_function - hot_truth.start < hot_truth.end - hot_truth.start)
			return 1;
	}
	return 0;
}

/* Called from the place that the library will be, so it has that code's callers. */
static FRAME long stand_in(long a, long b, long c, long d, long e)
{
	truth_trace(&hot_truth);
	dl_iterate_phdr(find_hot_segment, NULL);
	hot_truth.flags = TRUTH_OPAQUE;
	truth_write(&hot_truth);
	return 0;
}

/* Some of the assembly moves its frame, depending on where the stack lies. */
static FRAME void call_at_depth(function_t function, unsigned int depth)
{
	const long *word = hot_arguments;

	__asm__ volatile("" : : "r" (alloca(depth * 136)));
	function(word[0], word[1], word[2], word[3], word[4]);
	NO_TAIL_CALL();
}

static FRAME function_t next_function(void)
{
	return hot_truth.nr ? hot_function : stand_in;
}

static FRAME void call_for_ever(const char *name, long a, long b, long c, long d, long e)
{
	memcpy(hot_arguments, (long []){ a, b, c, d, e }, sizeof(hot_arguments));
	hot_function = find(name);
	for (unsigned int round = 0;; round++)
		call_at_depth(next_function(), round % STACK_DEPTHS);
}

static void hashes(void)
{
	long context = find("EVP_MD_CTX_new")(0, 0, 0, 0, 0);

	if ((int)find("EVP_DigestInit")(context, find(algorithm)(0, 0, 0, 0, 0), 0, 0, 0) != 1)
		die("cannot start a hash");
	call_for_ever("EVP_DigestUpdate", context, (long)data, DATA_SIZE, 0, 0);
}

static void encrypts(void)
{
	long context = find("EVP_CIPHER_CTX_new")(0, 0, 0, 0, 0);
	int written;

	if ((int)find("EVP_EncryptInit")(context, find(algorithm)(0, 0, 0, 0, 0), (long)data,
					 (long)data, 0) != 1)
		die("cannot start a cipher");
	call_for_ever("EVP_EncryptUpdate", context, (long)data, (long)&written, (long)data,
		      DATA_SIZE);
}

FIXTURE(openssl) {};

FIXTURE_VARIANT(openssl) {
	void (*workload)(void);
	const char *algorithm;
};

FIXTURE_VARIANT_ADD(openssl, sha256) { hashes, "EVP_sha256" };
FIXTURE_VARIANT_ADD(openssl, sha512) { hashes, "EVP_sha512" };
FIXTURE_VARIANT_ADD(openssl, aes_gcm) { encrypts, "EVP_aes_128_gcm" };

FIXTURE_SETUP(openssl)
{
	set_switch(true);
}

FIXTURE_TEARDOWN(openssl) {}

/* The frames inside the library are not known, and so not judged. */
TEST_F(openssl, reaches_its_caller)
{
	library = dlopen(OPENSSL, RTLD_NOW);
	SKIP_UNLESS(library, "OpenSSL 3 is not installed");
	algorithm = variant->algorithm;
	EXPECT_TRUE(chains_are_exact(profile_open(cycles(), workload_start(variant->workload, 1)),
				     1));
}

static FRAME void handle_diagnostic(void)
{
	busy_leaf();
	NO_TAIL_CALL();
}

static void parses_bad_bitcode(void)
{
	long context = find("LLVMContextCreate")(0, 0, 0, 0, 0), module;
	long buffer = find("LLVMCreateMemoryBufferWithMemoryRange")((long)data, DATA_SIZE, (long)"",
								    0, 0);

	find("LLVMContextSetDiagnosticHandler")(context, (long)handle_diagnostic, 0, 0, 0);
	find("LLVMParseBitcodeInContext2")(context, buffer, (long)&module, 0, 0);
}

SWITCH_FIXTURE(llvm, true)

TEST_F(llvm, calls_back)
{
	long bytes = counter("table_bytes");
	glob_t found;

	SKIP_UNLESS(!glob(LLVM, GLOB_BRACE, NULL, &found), "LLVM is not installed");
	library = dlopen(found.gl_pathv[0], RTLD_LAZY);
	ASSERT_NE(library, NULL);
	EXPECT_TRUE(chains_are_exact(profile_open(cycles(), workload_start(parses_bad_bitcode, 1)),
				     1));
	ASSERT_TRUE(eventually(!counter("table_reads_pending")));
	printf("# %s and its libraries take %ld bytes\n", found.gl_pathv[0],
	       counter("table_bytes") - bytes);
}

int main(int argc, char **argv)
{
	prepare_any_machine();
	return test_harness_run(argc, argv);
}
