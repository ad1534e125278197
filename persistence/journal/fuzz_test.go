package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/duckherd/duckherd/actors/task"
)

func FuzzARecordIsRefusedOrStoredAgainUnchanged(f *testing.F) {
	seed, _ := json.Marshal(task.Record{ID: "a", Created: time.Unix(1, 0).UTC(), End: &task.End{Reason: task.Timeout}})
	f.Add(seed, uint(9))
	f.Fuzz(func(t *testing.T, value []byte, bit uint) {
		damaged := seal(value)
		damaged[bit/8%uint(len(damaged))] ^= 1 << (bit % 8)
		if _, err := decode(damaged); !errors.Is(err, errDamaged) {
			t.Fatalf("a flipped bit gave %v", err)
		}
		record, err := decode(seal(value))
		if err != nil {
			return
		}
		first, _ := json.Marshal(record)
		again, err := decode(seal(first))
		if second, _ := json.Marshal(again); err != nil || !bytes.Equal(first, second) {
			t.Errorf("%s became %s: %v", first, second, err)
		}
	})
}
