package main

import (
	"strings"
	"testing"
)

func TestReplacingPackagesPreservesOtherArguments(t *testing.T) {
	for given, want := range map[string]string{
		"test -v -run X ./a ./b -count=1":      "test P -v -run X -count=1 -vet=off",
		"-C sub test -vet all -test.short ./a": "test -C sub P -test.short -vet=off",
		"test ./a -update -name x -v y -z":     "test P -v -vet=off -update -name x y -z",
		"test -update ./a":                     "test P -vet=off -update ./a",
		"test ./a -args -vet=x ./b":            "test P -vet=off -args -vet=x ./b",
	} {
		test, _ := parseTestCommand(strings.Fields(given))
		test.packages = []string{"P"}
		test.set("vet", "off")
		if got := strings.Join(test.arguments(), " "); got != want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestAnArgumentOverridesGOFLAGS(t *testing.T) {
	test, _ := parseTestCommand([]string{"test", "-race=false"})
	test.setDefaults(`-race -cover '-exec=sudo -E'`)
	if test.isOn("race") || !test.isOn("cover") || test.isOn("c") ||
		test.value("exec") != "sudo -E" {
		t.Errorf("got %+v", test)
	}
}
