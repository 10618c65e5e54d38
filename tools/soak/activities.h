/* SPDX-License-Identifier: GPL-2.0 */
/* What races in the soak. */
#ifndef ACTIVITIES_H
#define ACTIVITIES_H

#define SOAK_CPUS	4

struct activity {
	const char *name;
	/* Runs in a new process. Returns how much it got done, which a race may bring to 0. */
	unsigned int (*round)(unsigned int number);
	/* The longest rest after a round, as a multiple of its time. */
	double rest;
};

/* Ends with a NULL name. */
extern const struct activity activities[];

/* Sleep for a random time, at most @limit seconds. */
void rest(double limit);

#endif
