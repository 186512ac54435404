package feeds

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/merkle"
)

// Audit checks each feed that is held against its issuer's signed head, and that
// the index enforces every revocation in it. It reports each fault.
func (f *Feeds) Audit(fault func(error)) {
	for _, issuer := range f.Issuers() {
		if err := f.view(issuer, f.audit); err != nil {
			fault(fmt.Errorf("the feed of %s: %w", issuer, err))
		}
	}
}

func (f *Feeds) audit(tx *store.Tx, rec record) (missing error) {
	id, err1 := f.identity(tx, rec)
	tree, err2 := rec.Copy.log().Tree(tx)
	if err := errors.Join(err1, err2); err != nil || rec.Size == 0 {
		return err
	}
	if !bytes.Equal(merkle.Root(tree), rec.Root) {
		return errors.New("its log is not the one that its head covers")
	}
	// A head of a retired key stays only until the new key's first one arrives.
	if rec.HeadVersion == rec.Version {
		s, err := segment(tx, rec, rec.Size-1, nil)
		if err == nil {
			_, err = s.Verify(id, time.Time{})
		}
		if err != nil {
			return err
		}
	}
	err := rec.Copy.log().Scan(tx, 0, func(index uint64, _, data []byte) bool {
		if e, _ := feed.ParseEntry(data); e.Kind == feed.KindRevoke {
			if _, held, err := revocations.Get(tx, rec.Ledger.key(e.Subject)); !held {
				missing = errors.Join(fmt.Errorf("the index lacks the revocation in entry %d", index), err)
			}
		}
		return missing == nil
	})
	return errors.Join(err, missing)
}
