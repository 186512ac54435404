// Package backup writes a node's data folder to one zip file, and back.
package backup

import (
	"archive/zip"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natefinch/atomic"

	"github.com/surety-network/surety/store"
)

const (
	storeFolder = "store"
	dumpName    = "store.dump" // last in the file, so whatever is before it is no newer
)

// transient is what a running node makes for itself.
var transient = []string{storeFolder, "run", "node.lock", "node.log"}

// Write sends the folder's files, keys included, and a snapshot of its store.
func Write(w io.Writer, dir string, db *store.DB) error {
	archive, folder := zip.NewWriter(w), os.DirFS(dir)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	create := func(name string) (io.Writer, error) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()}
		header.SetMode(0o600)
		return archive.CreateHeader(header)
	}
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch skip := slices.Contains(transient, name) || filepath.Ext(name) == ".zip"; {
		case err != nil:
			return err
		case skip && entry.IsDir():
			return fs.SkipDir
		case skip || entry.IsDir():
			return nil
		}
		data, err := fs.ReadFile(folder, name)
		if errors.Is(err, fs.ErrNotExist) { // it was on its way to replace another
			return nil
		} else if err != nil {
			return err
		}
		file, err := create(name)
		if err == nil {
			_, err = file.Write(data)
		}
		return err
	})
	if err != nil {
		return err
	}
	dump, err := create(dumpName)
	if err != nil {
		return err
	}
	if err := db.Dump(dump); err != nil {
		return err
	}
	return archive.Close()
}

// Restore makes a data folder from a backup. The folder must be new or empty,
// and stays so if anything fails.
func Restore(file, dir string) error {
	archive, err := zip.OpenReader(file)
	if errors.Is(err, fs.ErrNotExist) {
		return err
	} else if err != nil {
		return fmt.Errorf("%s is not a whole backup: %w", file, err)
	}
	defer archive.Close()
	if !slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == dumpName }) {
		return fmt.Errorf("%s is not a backup of a node: it has no %s", file, dumpName)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if present, err := os.ReadDir(dir); err != nil || len(present) > 0 {
		return errors.Join(err, fmt.Errorf("%s is not empty: move it away, or restore to another --dir", dir))
	}
	// The store gets its name last: without it the folder is no node's.
	staging := filepath.Join(dir, storeFolder+".restoring")
	for i := 0; i < len(archive.File) && err == nil; i++ {
		err = extract(archive.File[i], dir, staging)
	}
	if err == nil {
		return os.Rename(staging, filepath.Join(dir, storeFolder))
	}
	written, _ := os.ReadDir(dir) // if it cannot be read, it cannot be emptied
	for _, entry := range written {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return fmt.Errorf("restore %s: %w", file, err)
}

func extract(file *zip.File, dir, staging string) error {
	name, err := filepath.Localize(file.Name)
	if err != nil {
		return fmt.Errorf("it names the file %q: %w", file.Name, err)
	}
	in, err := file.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	if name == dumpName {
		return store.Load(staging, in)
	}
	if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(filepath.Join(dir, name), in)
}
