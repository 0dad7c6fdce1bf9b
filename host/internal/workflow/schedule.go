package workflow

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"time"
	_ "time/tzdata" // for systems without a time zone database

	"github.com/robfig/cron/v3"
)

// The bit masks of a cron field that has every value. The parser uses bit 63 as a flag.
const (
	allHours   = 1<<24 - 1
	allMinutes = 1<<60 - 1
	allSeconds = 1<<60 - 1
)

// Schedule computes the ticks of a cron trigger: the instants, in whole seconds, at which it is due.
//
// A schedule that lists every hour ticks whenever the local time matches, so it keeps its interval when the UTC offset
// changes. Any other ticks once for each local time: at the first occurrence of a repeated time, and at the transition
// for times that do not occur.
type Schedule struct {
	// Anchor is the time from which @every counts its intervals, in both directions.
	Anchor time.Time

	interval time.Duration      // of @every
	fields   *cron.SpecSchedule // nil for @every; evaluated on local times that are expressed in UTC
	location *time.Location
}

// TickRange describes consecutive ticks of a schedule. It is zero if there are none.
type TickRange struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	Count int64     `json:"count"`
}

// ParseSchedule returns the schedule of p, with a zero Anchor.
func (p CronParams) ParseSchedule() (Schedule, error) {
	location, err := time.LoadLocation(p.Timezone)
	if err != nil {
		return Schedule{}, err
	}
	return parseSchedule(p.Spec, location)
}

func parseSchedule(spec string, location *time.Location) (Schedule, error) {
	if strings.Contains(spec, "TZ=") {
		return Schedule{}, errors.New("set the time zone in the timezone param, not in the schedule")
	}
	if every, ok := strings.CutPrefix(spec, "@every "); ok {
		interval, err := time.ParseDuration(every)
		if err != nil || interval < time.Second || interval%time.Second != 0 {
			return Schedule{}, errors.New("@every requires a whole number of seconds, at least 1s, such as 30s, 10m or 24h")
		}
		return Schedule{interval: interval}, nil
	}
	if !strings.HasPrefix(spec, "@") && len(strings.Fields(spec)) != 6 {
		return Schedule{}, errors.New("must have five fields (minute, hour, day, month, weekday), or six with seconds first")
	}
	parsed, err := cron.NewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor).Parse(spec)
	if err != nil {
		return Schedule{}, fmt.Errorf("%w; the fields are minute 0-59, hour 0-23, day 1-31, month 1-12 and weekday 0-6 or SUN-SAT", err)
	}
	fields, ok := parsed.(*cron.SpecSchedule)
	// A field that consists of commas parses as an empty set.
	if !ok || fields.Second == 0 || fields.Minute == 0 || fields.Hour == 0 || fields.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return Schedule{}, errors.New("no date matches this schedule")
	}
	fields.Location = time.UTC
	return Schedule{fields: fields, location: location}, nil
}

// FindNextTick returns the first tick later than after, in UTC, or the zero time if there is none within 5 years.
func (s Schedule) FindNextTick(after time.Time) time.Time {
	if s.fields == nil {
		seconds := int64(s.interval / time.Second)
		elapsed := ((after.Unix()-s.Anchor.Unix())%seconds + seconds) % seconds
		return time.Unix(after.Unix()-elapsed+seconds, 0).UTC()
	}
	// Each iteration searches one period with a constant UTC offset.
	for earliest := time.Unix(after.Unix()+1, 0).UTC(); ; {
		offset := s.getOffset(earliest)
		start, end := s.getZoneBounds(earliest)
		earliestLocal := earliest.Add(offset)
		if s.fields.Hour&allHours != allHours && !start.IsZero() {
			// Continuing from the local time at which the previous period ended omits repeated times, and includes
			// times that do not occur.
			previousEndLocal := start.Add(s.getOffset(start.Add(-time.Second)))
			if earliest.Equal(start) || previousEndLocal.After(earliestLocal) {
				earliestLocal = previousEndLocal
			}
		}
		local := s.fields.Next(earliestLocal.Add(-time.Second))
		if local.IsZero() {
			return time.Time{}
		}
		switch tick := local.Add(-offset); {
		case tick.Before(earliest):
			return earliest
		case end.IsZero() || tick.Before(end):
			return tick
		}
		earliest = end
	}
}

// CountTicks returns the ticks later than after and not later than through. Its cost depends on the number of hours
// between them, not on the number of ticks.
func (s Schedule) CountTicks(after, through time.Time) (ticks TickRange) {
	for tick := s.FindNextTick(after); !tick.IsZero() && !tick.After(through); tick = s.FindNextTick(ticks.Last) {
		if ticks.Count == 0 {
			ticks.First = tick
		}
		last, followingCount := s.countFollowingTicks(tick, through)
		ticks.Last, ticks.Count = last, ticks.Count+1+followingCount
	}
	return ticks
}

// countFollowingTicks counts the ticks directly after tick, not later than through, that need no search: all of them for
// @every, and otherwise those in the same local hour. It returns tick and 0 if it counts none.
func (s Schedule) countFollowingTicks(tick, through time.Time) (last time.Time, count int64) {
	if s.fields == nil {
		seconds := int64(s.interval / time.Second)
		count = (through.Unix() - tick.Unix()) / seconds
		return time.Unix(tick.Unix()+count*seconds, 0).UTC(), count
	}
	minutes, seconds := s.fields.Minute&allMinutes, s.fields.Second&allSeconds
	_, minute, second := tick.In(s.location).Clock()
	last = tick.Add(time.Duration(bits.Len64(minutes)-1-minute)*time.Minute + time.Duration(bits.Len64(seconds)-1-second)*time.Second)
	// A tick at a transition may represent a local time that does not occur, and then does not match the fields.
	if start, end := s.getZoneBounds(tick); last.After(through) || tick.Equal(start) || !end.IsZero() && !last.Before(end) {
		return tick, 0
	}
	return last, int64(bits.OnesCount64(seconds>>(second+1)) + bits.OnesCount64(minutes>>(minute+1))*bits.OnesCount64(seconds))
}

func (s Schedule) getOffset(t time.Time) time.Duration {
	_, seconds := t.In(s.location).Zone()
	return time.Duration(seconds) * time.Second
}

// getZoneBounds is [time.Time.ZoneBounds] in UTC. Unless end is zero, it is later than t.
func (s Schedule) getZoneBounds(t time.Time) (start, end time.Time) {
	start, end = t.In(s.location).ZoneBounds()
	// For dates that follow from a zone's recurring rule, package time ends a leap year one day early.
	if !end.IsZero() && !end.After(t) {
		end = t.Truncate(24 * time.Hour).Add(24 * time.Hour)
	}
	return start.UTC(), end.UTC()
}
