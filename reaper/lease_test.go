package reaper

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLeases(t *testing.T) {
	const ttl, term = 15 * time.Second, 10 * time.Minute
	for name, c := range map[string]struct {
		afterAMinute func(*Idle, *Lease)
		exit         time.Duration
	}{
		"the TTL counts from the run's end": {func(_ *Idle, l *Lease) { l.End(ttl) }, time.Minute + ttl},
		"an idle run lets go":               {func(*Idle, *Lease) {}, term},
		"each call renews it":               {func(_ *Idle, l *Lease) { l.Renew(term) }, time.Minute + term},
		"a TTL that is set lets it lapse":   {func(_ *Idle, l *Lease) { l.Renew(0) }, time.Minute},
		"an ended one stays ended":          {func(_ *Idle, l *Lease) { l.End(ttl); l.Renew(term) }, time.Minute + ttl},
		"stop wins":                         {func(i *Idle, _ *Lease) { i.Close() }, time.Minute},
		"another run's end changes nothing": {func(i *Idle, _ *Lease) { i.NewLease().End(time.Hour) }, term},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				idle, starting := NewIdle(ttl)
				lease := idle.NewLease()
				lease.Renew(term)
				starting.Release()
				time.Sleep(time.Minute)
				assert.True(t, lease.InForce())
				assert.Equal(t, term-time.Minute, idle.Remaining())
				c.afterAMinute(idle, lease)
				<-idle.Drained()
				assert.Equal(t, c.exit, time.Since(began))
				assert.False(t, lease.InForce())
			})
		})
	}
}
