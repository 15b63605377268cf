package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// IntOrString is a port, by number or by name.
type IntOrString struct {
	Number int
	Name   string
}

func (p IntOrString) String() string {
	if p.Name != "" {
		return p.Name
	}
	return strconv.Itoa(p.Number)
}

// MarshalJSON writes the form that was read.
func (p IntOrString) MarshalJSON() ([]byte, error) {
	if p.Name != "" {
		return json.Marshal(p.Name)
	}
	return json.Marshal(p.Number)
}

// UnmarshalJSON reads a number or a string.
func (p *IntOrString) UnmarshalJSON(data []byte) error {
	*p = IntOrString{}
	if json.Unmarshal(data, &p.Number) != nil && json.Unmarshal(data, &p.Name) != nil {
		return errors.New("a port must be a whole number or a name")
	}
	return nil
}

// Quantity is an amount as Kubernetes writes it: 200m, 1.5, 128Mi, 1e3. Empty means none.
type Quantity string

// MilliValue returns thousandths, rounded up: millicores for a CPU. It is 0 for none.
func (q Quantity) MilliValue() int64 { return q.scaled(1000) }

// Value returns whole units, rounded up: bytes for memory. It is 0 for none.
func (q Quantity) Value() int64 { return q.scaled(1) }

// UnmarshalJSON reads a number or a string, and refuses what is no quantity.
func (q *Quantity) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	*q = Quantity(strings.TrimSpace(strings.Trim(string(data), `"`)))
	if _, ok := q.parse(); !ok {
		return fmt.Errorf("%.40q is not a quantity such as 200m or 128Mi", string(*q))
	}
	return nil
}

func (q Quantity) scaled(by int64) int64 {
	amount, ok := q.parse()
	if !ok {
		return 0
	}
	amount.Mul(amount, big.NewRat(by, 1))
	whole, rest := new(big.Int).QuoRem(amount.Num(), amount.Denom(), new(big.Int))
	if rest.Sign() > 0 {
		whole.Add(whole, big.NewInt(1))
	}
	if !whole.IsInt64() {
		return math.MaxInt64
	}
	return whole.Int64()
}

// maxQuantityLength keeps exact arithmetic cheap; an int64 has 19 digits.
const maxQuantityLength = 64

func (q Quantity) parse() (*big.Rat, bool) {
	text := strings.TrimPrefix(string(q), "+")
	suffix := strings.TrimLeft(text, "0123456789.")
	if len(text) > maxQuantityLength {
		return nil, false
	}
	amount, ok := new(big.Rat).SetString(strings.TrimSuffix(text, suffix))
	unit, known := quantityUnit(suffix)
	if !ok || !known {
		return nil, false
	}
	return amount.Mul(amount, unit), true
}

func quantityUnit(suffix string) (*big.Rat, bool) {
	if len(suffix) == 2 && suffix[1] == 'i' {
		power := strings.IndexByte("KMGTPE", suffix[0]) + 1
		return big.NewRat(1<<(10*power), 1), power > 0
	}
	exponent, ok := map[string]int64{"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}[suffix]
	if !ok {
		var err error
		exponent, err = strconv.ParseInt(suffix[1:], 10, 8)
		if err != nil || (suffix[0] != 'e' && suffix[0] != 'E') {
			return nil, false
		}
	}
	return new(big.Rat).SetString("1e" + strconv.FormatInt(exponent, 10))
}
