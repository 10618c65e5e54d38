// SPDX-License-Identifier: GPL-2.0
// Recursion that V8 compiles. It stops itself once it is warm.

function fibonacci(n) {
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

for (let round = 0; ; round++) {
	if (round === 200)
		process.kill(process.pid, 'SIGSTOP');
	fibonacci(16);
}
