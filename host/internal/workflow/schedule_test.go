package workflow_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func parseTime(value string) time.Time { return check.Must(time.Parse(time.RFC3339, value)) }

func TestSchedule_HandlesOffsetTransitions(t *testing.T) {
	for _, c := range []struct{ zone, spec, after, expected string }{
		{"Europe/Paris", "0 30 2 * * *", "2027-03-27T12:00:00+01:00", "28 03:00+02:00, 29 02:30+02:00"},
		{"Europe/Paris", "0 30 2 * * *", "2027-10-30T12:00:00+02:00", "31 02:30+02:00, 01 02:30+01:00"},
		{"Europe/Paris", "0 30 2 * * *", "2027-10-31T02:10:00+01:00", "01 02:30+01:00"},
		{"Europe/Paris", "0 0,30 2,3 * * *", "2027-03-28T00:00:00+01:00", "28 03:00+02:00, 28 03:30+02:00, 29 02:00+02:00"},
		{"Europe/Paris", "0 30 * * * *", "2027-03-28T01:00:00+01:00", "28 01:30+01:00, 28 03:30+02:00"},
		{"Europe/Paris", "@hourly", "2027-10-31T01:30:00+02:00", "31 02:00+02:00, 31 02:00+01:00, 31 03:00+01:00"},
		{"Europe/Paris", "0 */15 * * * *", "2027-10-31T02:40:00+02:00", "31 02:45+02:00, 31 02:00+01:00, 31 02:15+01:00"},
		{"Europe/Paris", "0 */15 * * * *", "2027-03-28T01:40:00+01:00", "28 01:45+01:00, 28 03:00+02:00, 28 03:15+02:00"},
		{"Australia/Lord_Howe", "0 15 2 * * *", "2027-10-02T12:00:00+10:30", "03 02:30+11:00, 04 02:15+11:00"},
		{"Australia/Lord_Howe", "0 45 1 * * *", "2027-04-03T12:00:00+11:00", "04 01:45+11:00, 05 01:45+10:30"},
		{"America/Havana", "@daily", "2024-03-09T12:00:00-05:00", "10 01:00-04:00, 11 00:00-04:00"},
		{"America/Havana", "@daily", "2024-11-02T12:00:00-04:00", "03 00:00-04:00, 04 00:00-05:00"},
		{"Pacific/Apia", "0 0 9 * * *", "2011-12-29T12:00:00-10:00", "31 00:00+14:00, 31 09:00+14:00"},
		{"Europe/Paris", "0 0 12 * * *", "2040-12-30T00:00:00+01:00", "30 12:00+01:00, 31 12:00+01:00, 01 12:00+01:00"},
	} {
		schedule := check.Must(workflow.CronParams{Spec: c.spec, Timezone: c.zone}.ParseSchedule())
		var ticks []string
		tick := parseTime(c.after)
		for range strings.SplitSeq(c.expected, ", ") {
			tick = schedule.FindNextTick(tick)
			ticks = append(ticks, tick.In(check.Must(time.LoadLocation(c.zone))).Format("02 15:04-07:00"))
		}
		check.Equal(t, fmt.Sprint(c.spec, " in ", c.zone, " after ", c.after), strings.Join(ticks, ", "), c.expected)
	}
}

func TestSchedule_CountsIntervalsFromAnchor(t *testing.T) {
	schedule := check.Must(workflow.CronParams{Spec: "@every 7s", Timezone: "Europe/Paris"}.ParseSchedule())
	schedule.Anchor = parseTime("2027-01-01T00:00:30.9Z")
	for after, expected := range map[string]string{"30.9": "37", "36.9": "37", "37": "44", "29": "30", "10": "16", "16": "23"} {
		check.Equal(t, "tick after second "+after, schedule.FindNextTick(parseTime("2027-01-01T00:00:"+after+"Z")).Format("05"), expected)
	}
	check.Equal(t, "range", schedule.CountTicks(schedule.Anchor, parseTime("2027-01-01T00:01:00Z")),
		workflow.TickRange{First: parseTime("2027-01-01T00:00:37Z"), Last: parseTime("2027-01-01T00:00:58Z"), Count: 4})
}

func TestSchedule_CountsTenYearsOfSeconds(t *testing.T) {
	after, through := parseTime("2027-01-01T00:00:00Z"), parseTime("2037-01-01T00:00:00Z")
	for _, spec := range []string{"* * * * * *", "@every 1s"} {
		ticks := check.Must(workflow.CronParams{Spec: spec, Timezone: "Europe/Paris"}.ParseSchedule()).CountTicks(after, through)
		check.Equal(t, spec, ticks, workflow.TickRange{First: after.Add(time.Second), Last: through, Count: through.Unix() - after.Unix()})
	}
}

func TestParseSchedule_RejectsEmptyField(t *testing.T) {
	for _, spec := range []string{", * * * * *", "* , * * * *", "* * , * * *", "* * * , , *"} {
		check.ErrorContains(t, check.ErrorOf(workflow.CronParams{Spec: spec, Timezone: "UTC"}.ParseSchedule()), "no date matches")
	}
}

// cronField is the set of values of a field. Nil represents "*".
type cronField []int

func generateField(random *rand.Rand, candidates ...int) (field cronField) {
	if random.IntN(3) > 0 {
		for range 1 + random.IntN(3) {
			field = append(field, candidates[random.IntN(len(candidates))])
		}
	}
	return field
}

func (f cronField) matchesValue(value int) bool { return f == nil || slices.Contains(f, value) }

func (f cronField) String() string {
	if f == nil {
		return "*"
	}
	values := make([]string, len(f))
	for i, value := range f {
		values[i] = strconv.Itoa(value)
	}
	return strings.Join(values, ",")
}

// simulateClock is the oracle. It reads a local clock every 20 seconds, and uses neither the cron library nor zone
// bounds. Unless hours is "*", it ticks when the clock first reaches or passes a matching time.
func simulateClock(location *time.Location, start, end time.Time, seconds, minutes, hours, weekdays cronField) (ticks []time.Time) {
	const step = 20 * time.Second
	readClock := func(t time.Time) time.Time {
		local := t.In(location)
		return time.Date(local.Year(), local.Month(), local.Day(), local.Hour(), local.Minute(), local.Second(), 0, time.UTC)
	}
	matchesTime := func(t time.Time) bool {
		return seconds.matchesValue(t.Second()) && minutes.matchesValue(t.Minute()) && hours.matchesValue(t.Hour()) && weekdays.matchesValue(int(t.Weekday()))
	}
	highestReading := readClock(start)
	for t := start.Add(step); !t.After(end); t = t.Add(step) {
		reading, isDue := readClock(t), false
		for highestReading.Before(reading) {
			highestReading = highestReading.Add(step)
			isDue = isDue || matchesTime(highestReading)
		}
		if hours == nil {
			isDue = matchesTime(reading)
		}
		if isDue {
			ticks = append(ticks, t)
		}
	}
	return ticks
}

func TestSchedule_MatchesSimulatedClock(t *testing.T) {
	// Each date is the day before a transition of the zone's offset.
	transitions := [][2]string{
		{"Europe/Paris", "2027-03-27"}, {"Europe/Paris", "2027-10-30"}, {"Europe/Paris", "2045-10-28"}, {"America/New_York", "2027-03-13"},
		{"America/New_York", "2027-11-06"}, {"Australia/Lord_Howe", "2027-04-03"}, {"Australia/Lord_Howe", "2027-10-02"},
		{"America/Havana", "2024-03-09"}, {"America/Havana", "2024-11-02"}, {"America/Santiago", "2024-04-06"}, {"America/Santiago", "2024-09-07"},
		{"Pacific/Chatham", "2027-04-03"}, {"Pacific/Chatham", "2027-09-25"}, {"Antarctica/Troll", "2027-03-27"}, {"Antarctica/Troll", "2027-10-30"},
		{"Pacific/Apia", "2011-12-29"},
	}
	for seed := range uint64(240) {
		random := rand.New(rand.NewPCG(seed, 14))
		zone, date := transitions[seed%16][0], transitions[seed%16][1]
		location, start := check.Must(time.LoadLocation(zone)), parseTime(date+"T00:00:00Z")
		end := start.Add(60 * time.Hour)
		if start.In(location).Format("-07:00") == end.In(location).Format("-07:00") {
			t.Fatalf("%s has no transition after %s", zone, date)
		}
		seconds := append(generateField(random, 0, 20, 40), 20*random.IntN(3))
		minutes, hours := generateField(random, 0, 15, 29, 30, 45, 59), generateField(random, 0, 1, 2, 3, 4, 23)
		weekdays := generateField(random, 0, 0, 1, 5, 6)
		spec := fmt.Sprint(seconds, " ", minutes, " ", hours, " * * ", weekdays)
		schedule := check.Must(workflow.CronParams{Spec: spec, Timezone: zone}.ParseSchedule())
		expected := simulateClock(location, start, end, seconds, minutes, hours, weekdays)
		description := fmt.Sprintf("seed %d, %q in %s", seed, spec, zone)

		previous := start
		for _, tick := range expected {
			between := previous.Add(time.Duration(random.Int64N(int64(tick.Sub(previous)))))
			for _, after := range []time.Time{previous, between} {
				if got := schedule.FindNextTick(after); !got.Equal(tick) {
					t.Fatalf("%s: got tick %s after %s, expected %s", description, got, after, tick)
				}
			}
			previous = tick
		}
		if got := schedule.FindNextTick(previous); !got.After(end) {
			t.Fatalf("%s: got tick %s, expected none between %s and %s", description, got, previous, end)
		}
		for range 5 {
			after := start.Add(time.Duration(random.Int64N(int64(30 * time.Hour))))
			through := after.Add(time.Duration(random.Int64N(int64(30 * time.Hour))))
			var expectedRange workflow.TickRange
			if ticks := slices.DeleteFunc(slices.Clone(expected), func(tick time.Time) bool { return !tick.After(after) || tick.After(through) }); len(ticks) > 0 {
				expectedRange = workflow.TickRange{First: ticks[0], Last: ticks[len(ticks)-1], Count: int64(len(ticks))}
			}
			check.Equal(t, fmt.Sprint(description, " from ", after, " through ", through), schedule.CountTicks(after, through), expectedRange)
		}
	}
}
