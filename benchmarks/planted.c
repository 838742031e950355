/*
 * This module plants a slowdown of known size, an error or a crash in tests and benchmarks.
 */
#include "postgres.h"

#include <signal.h>
#include <time.h>

#include "executor/executor.h"
#include "fmgr.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

/* A longer pause between two queries is another arm's slice, and not part of this arm's time. */
#define LONGEST_ROUND_TRIP_NS 200000

static double slowdown_percent;
static double sleep_ms;
static char *error_on;
static char *crash_on;
static int64 started;
static int64 previous_ended;
static double owed_ns = -1;

static int64
now(void)
{
	struct timespec clock;

	clock_gettime(CLOCK_MONOTONIC, &clock);
	return clock.tv_sec * INT64CONST(1000000000) + clock.tv_nsec;
}

static bool
mentions(QueryDesc *query, const char *text)
{
	return text[0] != '\0' && strstr(query->sourceText, text) != NULL;
}

static void
planted_start(QueryDesc *query, int flags)
{
	if (mentions(query, error_on))
		elog(ERROR, "planted error");
	if (mentions(query, crash_on))
		raise(SIGKILL);
	started = now();
	standard_ExecutorStart(query, flags);
}

/* Pay for the slowdown in sleeps of a fixed length, each when enough of it is owed. */
static void
sleep_off(double ns)
{
	/* With a random start, even a short test has its share of rare sleeps on average. */
	if (owed_ns == -1)
		owed_ns = sleep_ms * 1e6 * (now() % 1009) / 1009;
	owed_ns += ns;
	if (owed_ns >= sleep_ms * 1e6)
	{
		int64		began = previous_ended;

		pg_usleep(sleep_ms * 1000);
		previous_ended = now();
		owed_ns -= previous_ended - began;
	}
}

/* Add a share of the whole round trip, so the size holds whatever the machine's speed. */
static void
planted_end(QueryDesc *query)
{
	int64		since,
				until;

	standard_ExecutorEnd(query);
	since = started - previous_ended < LONGEST_ROUND_TRIP_NS ? previous_ended : started;
	previous_ended = now();
	until = previous_ended + (previous_ended - since) * slowdown_percent / 100;
	if (sleep_ms > 0 && slowdown_percent > 0)
		sleep_off(until - previous_ended);
	else
		while (previous_ended < until)
			previous_ended = now();
}

void		_PG_init(void);

void
_PG_init(void)
{
	DefineCustomRealVariable("planted.slowdown_percent", "Time added to each query.", NULL,
							 &slowdown_percent, 0, 0, 1000, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomRealVariable("planted.sleep_ms", "The time is added in such sleeps, not spun.", NULL,
							 &sleep_ms, 0, 0, 1000, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomStringVariable("planted.error_on", "Queries with this text fail.", NULL,
							   &error_on, "", PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomStringVariable("planted.crash_on", "Queries with this text crash.", NULL,
							   &crash_on, "", PGC_USERSET, 0, NULL, NULL, NULL);
	ExecutorStart_hook = planted_start;
	ExecutorEnd_hook = planted_end;
}
