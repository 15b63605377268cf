package cli

import (
	"errors"
	"fmt"
	"strconv"
	"time"
)

// slowestRate is one attempt in 17 minutes.
const slowestRate = 0.001

// parsed is a flag's value, given as the function that parses it. Its error says what the right form is.
type parsed func(string) error

func (p parsed) Set(typed string) error { return p(typed) }
func (parsed) String() string           { return "" }
func (parsed) Type() string             { return "VALUE" }

// toggle is a flag that needs no value.
type toggle struct{ on *bool }

func (t toggle) Set(typed string) error {
	on, err := strconv.ParseBool(typed)
	if err != nil {
		return errors.New("use true or false, or give no value")
	}
	*t.on = on
	return nil
}

func (t toggle) String() string { return strconv.FormatBool(*t.on) }
func (toggle) Type() string     { return "bool" }

func text(into *string) parsed {
	return func(typed string) error {
		*into = typed
		return nil
	}
}

func repeated(into *[]string) parsed {
	return func(typed string) error {
		*into = append(*into, typed)
		return nil
	}
}

func fileName(into *string) parsed {
	return func(typed string) error {
		if typed == "" {
			return errors.New("name a file")
		}
		*into = typed
		return nil
	}
}

func number(into *int, largest int) parsed {
	return func(typed string) error {
		n, err := strconv.Atoi(typed)
		if err != nil || n < 1 || n > largest {
			return fmt.Errorf("use a whole number from 1 to %d", largest)
		}
		*into = n
		return nil
	}
}

func duration(into *time.Duration, longest time.Duration) parsed {
	return func(typed string) error {
		d, err := time.ParseDuration(typed)
		_, notBare := strconv.ParseFloat(typed, 64)
		switch {
		case err != nil && notBare == nil:
			return errors.New("use a time with its unit, such as 500ms, 30s or 5m")
		case err != nil:
			return errors.New("the units are ms, s, m and h, as in 500ms, 1m30s or 72h; there is none for days")
		case d < time.Millisecond:
			return errors.New("the shortest time is 1ms")
		case d > longest:
			return fmt.Errorf("the longest time is %v", longest)
		}
		*into = d
		return nil
	}
}

func (c *Call) setRate(typed string) error {
	rate, err := strconv.ParseFloat(typed, 64)
	inRange := rate == 0 || (rate >= slowestRate && rate <= maxRate)
	if err != nil || !inRange {
		return fmt.Errorf("use attempts a second, up to %d, or 0 for unpaced", maxRate)
	}
	c.Options.Rate = rate
	c.Options.Unpaced = rate == 0
	return nil
}

func (c *Call) setClose(typed string) error {
	if typed != "half-open" && typed != "normal" {
		return errors.New("use half-open or normal")
	}
	c.Options.NormalClose = typed == "normal"
	return nil
}
