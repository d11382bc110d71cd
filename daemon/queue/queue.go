// Package queue limits how many calls run at once. It does no I/O.
package queue

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// A Queue admits calls first in, first out. Each call brings its own limit,
// and runs as soon as fewer than that many others do.
type Queue struct {
	capacity int

	mu      sync.Mutex
	running int
	waiting []*waiter
}

type waiter struct {
	limit    int
	admitted chan struct{}
}

// New returns a queue in which up to capacity calls may wait.
func New(capacity int) *Queue { return &Queue{capacity: capacity} }

// Enter waits for a turn. After a nil error the caller must call Leave.
func (q *Queue) Enter(ctx context.Context, limit int) error {
	q.mu.Lock()
	if q.running < limit {
		q.running++
		q.mu.Unlock()
		return nil
	}
	if len(q.waiting) >= q.capacity {
		q.mu.Unlock()
		return fmt.Errorf("the queue is full: %d calls wait already; raise TURBO_MAX_WORKERS", q.capacity)
	}
	w := &waiter{limit: limit, admitted: make(chan struct{})}
	q.waiting = append(q.waiting, w)
	q.mu.Unlock()

	select {
	case <-w.admitted:
		return nil
	case <-ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.Index(q.waiting, w); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	} else {
		q.leave() // admitted as we gave up
	}
	return context.Cause(ctx)
}

// TryEnter takes a turn if one is free now. After true the caller must call Leave.
func (q *Queue) TryEnter(limit int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	free := q.running < limit // then every waiter has a lower limit: nobody is overtaken
	if free {
		q.running++
	}
	return free
}

// Leave ends a turn.
func (q *Queue) Leave() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.leave()
}

func (q *Queue) leave() {
	q.running--
	if i := slices.IndexFunc(q.waiting, func(w *waiter) bool { return q.running < w.limit }); i >= 0 {
		q.running++
		close(q.waiting[i].admitted)
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
}
