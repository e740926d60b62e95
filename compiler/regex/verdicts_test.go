package regex

import (
	"strconv"
	"testing"
)

func TestVerdictsStayRightWhenTextsShareASlot(t *testing.T) {
	even := MustCompile(`\A\d*[02468]\z`)
	for range 2 {
		for number := range 2000 {
			if got, err := even.Matches(strconv.Itoa(number)); err != nil || got != (number%2 == 0) {
				t.Fatalf("%d gave %v, %v", number, got, err)
			}
		}
	}
}
