package functions

import (
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// fqdnRand is not volatile: it is a function of the node's name and its arguments.
func fqdnRand(c Context, args []value.Value, _ Block) (value.Value, error) {
	limit := leadingInteger(args[0])
	if limit <= 0 {
		return nil, fmt.Errorf("fqdn_rand() needs a positive maximum, not %s", types.Inspect(args[0]))
	}
	facts, _, err := c.Variable("facts")
	if err != nil {
		return nil, err
	}
	fqdn := value.Dig(facts, "networking", "fqdn")
	if types.Truthy(types.Argument(args, 2)) {
		name, err := needString(fqdn, "the fact networking.fqdn")
		if err != nil {
			return nil, err
		}
		fqdn = value.String(types.Downcase(name))
	}
	seed, err := appendJoined(nil, value.Array{fqdn, value.Int(limit), types.Argument(args, 1)}, ":")
	sum := md5.Sum(seed)
	return value.Int(newTwister(sum[:]).below(uint64(limit))), err
}

// leadingInteger is Ruby's to_i.
func leadingInteger(v value.Value) int64 {
	if float, ok := v.(value.Float); ok {
		return int64(float)
	}
	s := strings.TrimLeft(types.Text(v), types.Whitespace)
	digits := strings.TrimSuffix(s, strings.TrimLeft(strings.TrimPrefix(s, "+"), "0123456789_"))
	number, _ := strconv.ParseInt(strings.ReplaceAll(digits, "_", ""), 10, 64)
	return number
}

const twisterSize = 624

// twister is the Mersenne Twister MT19937 of Matsumoto and Nishimura, seeded and sampled as Ruby's Random is.
type twister struct {
	state [twisterSize]uint32
	next  int
}

// newTwister is Random.new for a seed given as big-endian bytes, in a multiple of four.
func newTwister(seed []byte) *twister {
	var key []uint32
	for end := len(seed); end > 0; end -= 4 {
		key = append(key, binary.BigEndian.Uint32(seed[end-4:]))
	}
	for len(key) > 1 && key[len(key)-1] == 0 {
		key = key[:len(key)-1]
	}
	// Ruby takes a leading word of 1 for a guard digit.
	if len(key) > 1 && key[len(key)-1] == 1 {
		key = key[:len(key)-1]
	}
	r := &twister{}
	if len(key) == 1 {
		r.fill(key[0])
	} else {
		r.fill(19650218)
		r.stir(key)
	}
	return r
}

func (r *twister) fill(seed uint32) {
	for i := range r.state {
		r.state[i] = seed
		seed = 1812433253*(seed^seed>>30) + uint32(i+1)
	}
}

func (r *twister) stir(key []uint32) {
	s, i := &r.state, 1
	mix := func(multiplier, added uint32) {
		s[i] = (s[i] ^ (s[i-1]^s[i-1]>>30)*multiplier) + added
		if i++; i == twisterSize {
			s[0], i = s[twisterSize-1], 1
		}
	}
	for n := range max(twisterSize, len(key)) {
		mix(1664525, key[n%len(key)]+uint32(n%len(key)))
	}
	for range twisterSize - 1 {
		mix(1566083941, -uint32(i))
	}
	s[0] = 1 << 31
}

func (r *twister) word() uint32 {
	s, i := &r.state, r.next
	r.next = (i + 1) % twisterSize
	y := s[i]&(1<<31) | s[r.next]&(1<<31-1)
	s[i] = s[(i+397)%twisterSize] ^ y>>1 ^ (y&1)*0x9908b0df
	y = s[i] ^ s[i]>>11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// below is rand(limit), for a positive limit.
func (r *twister) below(limit uint64) uint64 {
	highest := limit - 1
	mask := uint64(1)<<bits.Len64(highest) - 1
	for highest > 0 {
		var n uint64
		if mask>>32 != 0 {
			if n = uint64(r.word()) << 32 & mask; n > highest {
				continue
			}
		}
		if n |= uint64(r.word()) & mask; n <= highest {
			return n
		}
	}
	return 0
}
