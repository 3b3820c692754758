// Package check names the cause of each case that the evidence presents.
//
// A check is one value in a file of its name, with its page beside it and a row in [All].
// It states a claim and words it. Severity, confidence, symptom and time lost follow from
// the case and the claim alone, and no check reads or edits another's finding.
package check

import (
	"embed"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
)

// Case is what a check is asked about.
type Case = evidence.Case

// Check is one cause that the analyzer can name.
type Check struct {
	// Name is part of the JSON contract, and names the page.
	Name  string
	Group Group
	// On lists the topics that the check is asked about.
	On evidence.Topic
	// Fallback marks a check that speaks only if no other does.
	Fallback bool
	Test     func(*Case) Claim
	// Say writes the headline, the labels and the advice.
	Say func(*Case, *Text)
	// Guess, if set, words the cause as a candidate, for a case that neither shows nor excludes it.
	Guess func(*Case) (cause, why string)
}

// Claim is what must be true for a check to hold. A No in Sign or Needs excludes it.
type Claim struct {
	// Sign points to the cause. With it the check is likely, and with all of Needs too it is certain.
	Sign  evidence.Fact
	Needs []evidence.Fact
	// Favoured puts it first among candidates.
	Favoured bool
	// AtMost, if set, caps the severity.
	AtMost Severity
}

func claim(sign evidence.Fact, needs ...evidence.Fact) Claim { return Claim{Sign: sign, Needs: needs} }

// when claims what the packets show outright.
func when(holds bool) Claim { return Claim{Sign: evidence.Is(holds)} }

func (c Claim) favoured(b bool) Claim {
	c.Favoured = b
	return c
}

func (c Claim) noteIf(harmless bool) Claim {
	if harmless {
		c.AtMost = Note
	}
	return c
}

// Group is the heading under which a check is listed.
type Group string

// The groups.
const (
	SettingUp  Group = "Setting up"
	Silences   Group = "Silence"
	Refusals   Group = "Refusals"
	Slowness   Group = "Slowness"
	TheFabric  Group = "The InfiniBand fabric"
	TheCapture Group = "The capture itself"
)

// Groups are in the order in which they are read.
var Groups = []Group{SettingUp, Silences, Refusals, Slowness, TheFabric, TheCapture}

//go:embed *.md
var pages embed.FS

// Page returns the check's explanation, in Markdown.
func (k *Check) Page() string {
	page, _ := pages.ReadFile(k.Name + ".md") // a test holds every check to having one
	return string(page)
}
