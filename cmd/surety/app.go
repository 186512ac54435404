package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// app holds what every command shares.
type app struct {
	dir     string // absolute
	json    bool
	level   slog.Level
	logJSON bool
	out     io.Writer
	log     *slog.Logger

	nodeURL, token string
	noticed        sync.Once // that the data folder is new
}

// prepare fills the flags that were not given from SURETY_ variables.
func (a *app) prepare(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		name := "SURETY_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if flag.Changed {
			return
		}
		for _, value := range variables(name, flag) {
			if setErr := cmd.Flags().Set(flag.Name, value); setErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, wrongValue(setErr)))
			}
		}
	})
	if err != nil {
		return err
	}
	if u, err := url.Parse(a.nodeURL); a.nodeURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("--node takes the URL of a node's API, such as http://127.0.0.1:7463")
	}
	a.openLog()
	if a.dir == "" {
		if a.dir, err = defaultDir(); err != nil {
			return fmt.Errorf("no default data folder, so give --dir: %w", err)
		}
	}
	a.dir, err = filepath.Abs(a.dir)
	return err
}

// variables returns the value of NAME and, for a repeatable flag, of NAME_1, NAME_2 and so on.
func variables(name string, flag *pflag.Flag) (values []string) {
	if value := os.Getenv(name); value != "" {
		values = append(values, value)
	}
	_, repeatable := flag.Value.(pflag.SliceValue)
	for i := 1; repeatable && os.Getenv(fmt.Sprint(name, "_", i)) != ""; i++ {
		values = append(values, os.Getenv(fmt.Sprint(name, "_", i)))
	}
	return values
}

func (a *app) openLog() {
	options := &slog.HandlerOptions{Level: a.level}
	if a.log = slog.New(slog.NewTextHandler(os.Stderr, options)); a.logJSON {
		a.log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
}

// defaultDir follows each system's convention for data that must stay on one machine.
func defaultDir() (string, error) {
	var base string
	var err error
	switch runtime.GOOS {
	case "darwin":
		base, err = os.UserConfigDir() // ~/Library/Application Support
	case "windows":
		base, err = os.UserCacheDir() // %LocalAppData%, which does not roam
	default:
		if base = os.Getenv("XDG_DATA_HOME"); !filepath.IsAbs(base) {
			base, err = os.UserHomeDir()
			base = filepath.Join(base, ".local", "share")
		}
	}
	return filepath.Join(base, "surety"), err
}
