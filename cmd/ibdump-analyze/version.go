package main

import (
	"cmp"
	"runtime/debug"
)

// A build without git can set these with -ldflags "-X main.version=... -X main.commit=...".
var version, commit string

const shortCommit = 12

// versionText is as in "v1.2.0 (commit 0123456789ab)".
func versionText() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	return describeBuild(version, commit, info)
}

// describeBuild takes from the Go toolchain's record what the linker was not told.
func describeBuild(version, commit string, info *debug.BuildInfo) string {
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			commit = cmp.Or(commit, setting.Value)
		}
	}
	if version = cmp.Or(version, info.Main.Version); version == "" || version == "(devel)" {
		version = "devel"
	}
	if commit == "" {
		return version
	}
	return version + " (commit " + commit[:min(len(commit), shortCommit)] + ")"
}
