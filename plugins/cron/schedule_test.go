package main

import (
	"math/rand/v2"
	"testing"
	"time"

	peapod "peapod.dev/sdk"
)

var created = time.Date(2026, 1, 1, 0, 0, 7, 0, time.UTC)

func TestBisectingFindsTheSlotThatSteppingDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, text := range []string{"*/7 * * * *", "30 2 * * *", "0 0 * * 1", "@monthly", "@every 11m"} {
		next, err := parseSchedule(text, "Europe/Paris", created)
		if err != nil {
			t.Fatal(err)
		}
		for range 50 {
			since := created.Add(time.Duration(rng.IntN(365*86_400)) * time.Second)
			now := since.Add(time.Duration(rng.IntN(10*86_400)) * time.Second)
			var want time.Time
			for slot := next(since); !slot.After(now); slot = next(slot) {
				want = slot
			}
			if got, found := next.latest(since, now); !got.Equal(want) || found == want.IsZero() {
				t.Errorf("%q from %s to %s: got %s, want %s", text, since, now, got, want)
			}
		}
	}
}

func TestABadScheduleOrZoneStalls(t *testing.T) {
	for _, bad := range [][2]string{{"", "UTC"}, {"TZ=", "UTC"}, {"61 * * * *", "UTC"}, {"@every 0s", "UTC"}, {"@daily", "Local"}, {"@daily", "Mars"}} {
		if _, err := parseSchedule(bad[0], bad[1], created); !peapod.IsStalled(err) {
			t.Errorf("%q: %v", bad, err)
		}
	}
}
