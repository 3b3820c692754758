// Package doctest has only tests, which keep README.md and docs/*.md true.
//
// A fenced block marked "console" holds "$ command" lines, each followed by its
// output. The blocks of a page run in order, each in one sh, in a temporary copy
// of the repository with a freshly built ibdump-analyze on the PATH. They run in
// two time zones, and must give the same in both. A command goes on after a line
// that ends in "\" or "|". A line "..." stands for any number of lines.
//
// This rewrites the outputs of one page that no longer match:
//
//	go test ./internal/test/doctest -run TestExamples/README.md -update
//
// Blocks marked "sh" are not run, but the commands and flags that they give to
// ibdump-analyze must exist. So must whatever a relative link points to.
package doctest
