package store

import (
	"bufio"
	"errors"
	"io"

	"github.com/libp2p/go-msgio"
)

// Dump writes a snapshot of the whole store, while writers go on: each key and
// then its value, behind their lengths as varints.
func (db *DB) Dump(w io.Writer) error {
	buffer := bufio.NewWriterSize(w, 64<<10)
	out := msgio.NewVarintWriter(buffer)
	err := db.View(func(tx *Tx) error {
		return tx.scan("", "", func(key string, value []byte) (bool, error) {
			return true, errors.Join(out.WriteMsg([]byte(key)), out.WriteMsg(value))
		})
	})
	return errors.Join(err, buffer.Flush())
}

// Load makes a store in dir from a dump.
func Load(dir string, r io.Reader) error {
	db, err := Open(dir)
	if err != nil {
		return err
	}
	in := msgio.NewVarintReaderSize(bufio.NewReader(r), maxValue)
	for more := true; more && err == nil; {
		err = db.Update(func(tx *Tx) (err error) {
			for more && err == nil && tx.cost < MaxUpdate/2 && tx.bytes < maxValue {
				more, err = loadPair(tx, in)
			}
			return err
		})
	}
	return errors.Join(err, db.checkFormat(), db.Close())
}

func loadPair(tx *Tx, in msgio.Reader) (more bool, err error) {
	key, err := in.ReadMsg()
	if errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer in.ReleaseMsg(key)
	value, err := in.ReadMsg()
	if err != nil {
		return false, err
	}
	defer in.ReleaseMsg(value)
	return true, tx.write(string(key), append([]byte{}, value...))
}
