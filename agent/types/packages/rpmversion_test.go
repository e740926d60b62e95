package packages

import "testing"

func TestRPMVersionsAreOrdered(t *testing.T) {
	ascending := []string{"0:1.0~rc1-1", "0:1.0-1", "0:1.0-2", "0:1.0^git1-1", "0:1.0a-1", "0:1.0.1-1", "0:1.9-1", "0:1.010-1", "1:0.1-1"}
	for i, lower := range ascending {
		for _, higher := range ascending[i+1:] {
			if compareRPM(lower, higher) >= 0 || compareRPM(higher, lower) <= 0 {
				t.Errorf("%s is not below %s", lower, higher)
			}
		}
	}
	for _, wanted := range []string{"1.2", "1.02-3", "4:1_2"} {
		if compareRPM(wanted, "4:1.2-3") != 0 {
			t.Errorf("%s is not met by 4:1.2-3", wanted)
		}
	}
}
