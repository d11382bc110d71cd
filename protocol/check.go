package protocol

import (
	"errors"
	"fmt"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

var errTruncated = errors.New("the body ends inside a value")

// checkBody walks one msgpack value without recursion or allocation. The
// decoder trusts every length and has no depth limit, so it sees only bodies
// that passed here.
func checkBody(b []byte) error {
	var left [MaxDepth + 1]uint64 // values still owed at each level
	left[0] = 1
	for depth, count := 0, 0; depth >= 0; {
		if left[depth] == 0 {
			depth--
			continue
		}
		left[depth]--
		if count++; count > MaxElements {
			return fmt.Errorf("the body has more than %d values", MaxElements)
		}
		size, children, err := measure(b)
		if err != nil {
			return err
		}
		if size+children > uint64(len(b)) { // every child takes at least a byte
			return errTruncated
		}
		b = b[size:]
		if children > 0 {
			if depth++; depth > MaxDepth {
				return fmt.Errorf("the body nests deeper than %d levels", MaxDepth)
			}
			left[depth] = children
		}
	}
	if len(b) > 0 {
		return errors.New("the body has bytes after its value")
	}
	return nil
}

// measure returns the bytes that b's first value takes, its children aside,
// and how many children follow.
func measure(b []byte) (size, children uint64, err error) {
	if len(b) == 0 {
		return 0, 0, errTruncated
	}
	switch c := b[0]; {
	case msgpcode.IsFixedNum(c), c == msgpcode.Nil, c == msgpcode.True, c == msgpcode.False:
		return 1, 0, nil
	case msgpcode.IsFixedString(c):
		return 1 + uint64(c&msgpcode.FixedStrMask), 0, nil
	case msgpcode.IsFixedArray(c):
		return 1, uint64(c & msgpcode.FixedArrayMask), nil
	case msgpcode.IsFixedMap(c):
		return 1, 2 * uint64(c&msgpcode.FixedMapMask), nil
	case c >= msgpcode.Uint8 && c <= msgpcode.Int64:
		return 1 + 1<<((c-msgpcode.Uint8)%4), 0, nil
	case c == msgpcode.Float, c == msgpcode.Double:
		return 1 + 4<<(c-msgpcode.Float), 0, nil
	case c >= msgpcode.Bin8 && c <= msgpcode.Bin32:
		head, n := length(b, 1<<(c-msgpcode.Bin8))
		return head + n, 0, nil
	case c >= msgpcode.Str8 && c <= msgpcode.Str32:
		head, n := length(b, 1<<(c-msgpcode.Str8))
		return head + n, 0, nil
	case c == msgpcode.Array16, c == msgpcode.Array32:
		head, n := length(b, 2<<(c-msgpcode.Array16))
		return head, n, nil
	case c == msgpcode.Map16, c == msgpcode.Map32:
		head, n := length(b, 2<<(c-msgpcode.Map16))
		return head, 2 * n, nil
	default:
		return 0, 0, fmt.Errorf("the body uses msgpack type %#x, which no message has", c)
	}
}

// length reads the big-endian count of width bytes after b's type byte. If b
// is too short, head exceeds len(b) and the caller reports that.
func length(b []byte, width int) (head, n uint64) {
	for _, c := range b[1:min(len(b), 1+width)] {
		n = n<<8 | uint64(c)
	}
	return uint64(1 + width), n
}
