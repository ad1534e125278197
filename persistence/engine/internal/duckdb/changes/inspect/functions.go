package inspect

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
)

const (
	systemSchema = "system.main."
	// WatchFunction passes its arguments to the listener whose token is the first argument. It
	// returns true unless the listener writes another result.
	WatchFunction = systemSchema + "herd_watch"
	// KeyFunction hashes the exact values of its arguments to 128 bits.
	KeyFunction         = systemSchema + "herd_key"
	fingerprintFunction = systemSchema + "herd_fingerprint"
)

func (in *Instance) defineFunctions() error {
	c := in.Connect()
	defer c.Close()
	define := func(name string, returns duck.TypeID, run duck.Scalar) error {
		return c.DefineScalar(strings.TrimPrefix(name, systemSchema), returns, run)
	}
	return errors.Join(
		define(WatchFunction, duck.Boolean, in.watch),
		define(KeyFunction, duck.UHugeInt, hashRows),
		define(fingerprintFunction, duck.UBigInt, fingerprintRows))
}

// Listen passes to hear each call of [WatchFunction] or of a value function whose first argument is
// token, until stop is called. DuckDB calls hear on many threads at once.
func (in *Instance) Listen(hear duck.Scalar) (token string, stop func()) {
	id := rand.Int64()
	in.listeners.Store(id, hear)
	return strconv.FormatInt(id, 10) + "::BIGINT", func() { in.listeners.Delete(id) }
}

// ValueFunction returns the name of a SQL function of the given return type, whose results are
// written by a listener. It defines the function on first use, and only transactions that begin
// afterwards see it.
func (in *Instance) ValueFunction(returns string) (string, error) {
	in.defining.Lock()
	defer in.defining.Unlock()
	if in.valueFunctions[returns] == "" {
		c := in.Connect()
		defer c.Close()
		name := fmt.Sprint("herd_value_", len(in.valueFunctions))
		if err := c.DefineScalarOf(name, returns, in.passOn); err != nil {
			return "", err
		}
		in.valueFunctions[returns] = systemSchema + name
	}
	return in.valueFunctions[returns], nil
}

func (in *Instance) watch(arguments duck.Chunk, result duck.Vector) error {
	for row := range arguments.Size() {
		duck.SetCell(result, row, true)
	}
	return in.passOn(arguments, result)
}

func (in *Instance) passOn(arguments duck.Chunk, result duck.Vector) error {
	if arguments.Size() == 0 {
		return nil
	}
	if arguments.Width() > 0 && arguments.Type(0).ID == duck.BigInt {
		if hear, ok := in.listeners.Load(duck.Cell[int64](arguments.Column(0), 0)); ok {
			return hear.(duck.Scalar)(arguments, result)
		}
	}
	return errors.New("this function is for duckherd's own use")
}

func hashRows(arguments duck.Chunk, result duck.Vector) error {
	encode, err := rowcode.NewComparer(arguments, 0)
	if err != nil {
		return err
	}
	var encoded []byte
	for row := range arguments.Size() {
		encoded = encode(encoded[:0], row)
		duck.SetCell(result, row, xxh3.Hash128(encoded))
	}
	return nil
}

// ExactKey is SQL that is equal just where some columns, named by a prefix and their numbers, have the same
// values. DuckDB's own = is not.
func ExactKey(columns []int, prefix string) string {
	return KeyFunction + "(" + stored.Each(columns, prefix+"%d") + ")"
}

// Fingerprint is SQL for a 64-bit hash of the exact values of some columns of [stored.Table.From].
func Fingerprint(columns []int) string {
	if len(columns) == 0 {
		return "0::UBIGINT"
	}
	return fingerprintFunction + "(" + stored.Each(columns, "c%d") + ")"
}

func fingerprintRows(arguments duck.Chunk, result duck.Vector) error {
	hashes := unsafe.Slice((*uint64)(result.At(0, 8)), arguments.Size())
	return rowcode.Fingerprint(arguments, 0, arguments.Width(), hashes)
}
