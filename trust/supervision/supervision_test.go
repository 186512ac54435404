package supervision

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLadder(t *testing.T) {
	hidden, changed := func(r *Record) { r.Notice(Hidden) }, func(r *Record) { r.Notice(Changed) }
	stray, hurry := (*Record).Strayed, func(r *Record) { r.Hurried(100) }
	quiet, unreachable := func(r *Record) { r.EndRound(false) }, func(r *Record) { r.EndRound(true) }
	type steps = []func(*Record)
	for name, c := range map[string]struct {
		steps steps
		want  State
	}{
		"one weak signal, however often": {steps{hidden, hidden, quiet, hidden, hidden}, Watched},
		"two weak signals":               {steps{hidden, changed}, Restricted},
		"meeting the rate":               {steps{hurry, hurry, hurry}, Trusted},
		"strays in one round":            {steps{stray, stray, stray}, Restricted},
		"strays spread out":              {steps{stray, stray, quiet, stray}, Watched},
		"strong and weak":                {steps{stray, stray, stray, hidden}, Quarantined},
		"strong while restricted":        {steps{stray, stray, stray, quiet, stray, stray, stray}, Quarantined},
		"two quiet rounds":               {steps{hidden, quiet, quiet, quiet}, Trusted},
		"a server that is away":          {steps{hidden, quiet, unreachable, unreachable, unreachable}, Watched},
		"silence in quarantine":          {steps{stray, stray, stray, hidden, quiet, quiet, quiet, quiet}, Quarantined},
	} {
		r := Record{State: Trusted}
		for _, step := range c.steps {
			step(&r)
		}
		require.Equal(t, c.want, r.State, name)
	}
}
