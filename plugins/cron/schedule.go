package main

import (
	"slices"
	"sort"
	"strings"
	"time"
	_ "time/tzdata" // A plugin has no files to read zones from.

	"github.com/robfig/cron/v3"
	peapod "peapod.dev/sdk"
)

// A schedule gives the first slot after a time, or zero if there is none. Slots are whole seconds.
type schedule func(after time.Time) time.Time

// parseSchedule counts an interval from created, so that its slots do not drift with late starts.
func parseSchedule(text, zoneName string, created time.Time) (schedule, error) {
	text = strings.TrimSpace(text)
	zone, err := time.LoadLocation(zoneName)
	if err != nil || zoneName == "Local" {
		return nil, peapod.Stalled("spec.timeZone %q is not a known zone: use a name such as Europe/Paris", zoneName)
	}
	// The library would let this override the zone, and panics if nothing follows it.
	if strings.Contains(text, "TZ=") {
		return nil, peapod.Stalled("spec.schedule %q names a zone: move that to spec.timeZone", text)
	}
	parsed, err := cron.ParseStandard(text)
	if err != nil {
		return nil, peapod.Stalled(`spec.schedule %q is not valid (%w): write one such as "30 2 * * *"`, text, err)
	}
	every, isInterval := parsed.(cron.ConstantDelaySchedule)
	if !isInterval {
		return func(after time.Time) time.Time { return parsed.Next(after.In(zone)).UTC() }, nil
	}
	// The library would quietly turn "0s" or "-1h" into a Job every second.
	if asked, _ := time.ParseDuration(strings.TrimPrefix(text, "@every ")); asked != every.Delay {
		return nil, peapod.Stalled("spec.schedule %q is not valid: make the interval a whole number of seconds, at least 1", text)
	}
	return func(after time.Time) time.Time {
		return created.Add(max(after.Sub(created), 0).Truncate(every.Delay)).Add(every.Delay)
	}, nil
}

// latest finds the last slot after since and up to now. It bisects, because after a long pause
// there may be millions to step through.
func (next schedule) latest(since, now time.Time) (slot time.Time, found bool) {
	after := func(seconds int) time.Time { return next(time.Unix(since.Unix()+int64(seconds), 0)) }
	seconds := sort.Search(int(now.Unix()-since.Unix()), func(seconds int) bool {
		slot := after(seconds)
		return slot.IsZero() || slot.After(now)
	})
	if seconds <= 0 {
		return time.Time{}, false
	}
	return after(seconds - 1), true
}

func latestOf(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// parseTime gives zero, which is before every slot, for text that is not a time.
func parseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed.UTC()
}
