package bench

import (
	"slices"
	"time"
)

// Timer returns how long n runs of something take.
type Timer func(n int) (time.Duration, error)

// Loop returns the Timer of a function.
func Loop(run func() error) Timer {
	return func(n int) (time.Duration, error) {
		start := time.Now()
		for range n {
			if err := run(); err != nil {
				return 0, err
			}
		}
		return time.Since(start), nil
	}
}

const (
	batchTime = 3 * time.Millisecond // long beside the clock's step, short beside a machine's slow phases
	minRounds = 5
)

// Medians returns the median time of one run of each timer, in microseconds. They take turns, in short
// batches and for about the given time in all, so that a slow phase of the machine meets them all. Each
// batch follows an untimed run, which refills the caches.
func Medians(budget time.Duration, timers ...Timer) ([]float64, error) {
	samples := make([][]float64, len(timers))
	for start, round := time.Now(), 0; round < minRounds || time.Since(start) < budget; round++ {
		for i, timer := range timers {
			once, err := timer(1)
			if err != nil {
				return nil, err
			}
			n := int(batchTime/max(once, time.Microsecond)) + 1
			elapsed, err := timer(n)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], elapsed.Seconds()*1e6/float64(n))
		}
	}
	medians := make([]float64, len(timers))
	for i, s := range samples {
		slices.Sort(s)
		medians[i] = s[len(s)/2]
	}
	return medians, nil
}
