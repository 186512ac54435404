package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

type exportFlags struct {
	policy policyFile
	out    string
	stock  bool
}

func (a *app) passportCommand() *cobra.Command {
	e := exportFlags{policy: policyFile{policy: new(trust.Policy)}}
	export := agentAction("export", "Write one file that `surety verify --offline` can judge", func(ctx context.Context, agent string) error {
		return a.exportPassport(ctx, agent, e)
	})
	export.Flags().StringVarP(&e.out, "out", "o", "", "the `FILE` to write (default: standard output)")
	export.Flags().Var(&e.policy, "policy", "the verifier's policy, if it names witnesses or introducers")
	export.Flags().BoolVar(&e.stock, "stock", false, "write plain credentials under the node's did:web or did:key, for other people's verifiers")
	cmd := &cobra.Command{Use: "passport", Short: "Export an agent's passport"}
	cmd.AddCommand(export)
	return a.withNode(cmd)
}

func (a *app) exportPassport(ctx context.Context, agent string, e exportFlags) error {
	home, id, err := a.owner().Home(agent)
	if err != nil {
		return err
	}
	var file []byte
	if e.stock {
		file, err = home.Raw(ctx, http.MethodGet, client.AgentPath(id, "passport?stock=true"), nil)
	} else if file, err = home.Raw(ctx, http.MethodPost, client.AgentPath(id, "export"), api.ExportRequest{Policy: e.policy.given()}); err == nil {
		err = a.checkExport(file)
	}
	if err != nil {
		return err
	}
	if e.out == "" || e.out == "-" {
		_, err = a.out.Write(file)
		return err
	}
	if err := os.WriteFile(e.out, file, 0o644); err != nil {
		return err
	}
	return a.show(map[string]string{"file": e.out}, func() {
		if a.say("Wrote %s.", e.out); !e.stock {
			a.say("Offline, its status is good only for the verifier's max_age_seconds: ten minutes by default.")
		}
	})
}

// checkExport warns of a file that no verifier would accept.
func (a *app) checkExport(file []byte) error {
	report, err := trust.Verify(file, trust.Policy{}, time.Now())
	if err == nil && report.Status != trust.Good {
		a.log.Warn("the passport's status is "+string(report.Status), "reason", report.Reason)
	}
	return err
}

func (a *app) didCommand() *cobra.Command {
	var log, witnesses string
	var allowPrivate bool
	resolve := &cobra.Command{
		Use: "resolve (DID | --log FILE)", Short: "Verify a DID and print its document", Args: cobra.MaximumNArgs(1),
		Long: "Verify a did:webvh, did:web or did:key and print its document, as JSON. A log that does not verify gives exit status 1.",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var resolved did.Resolution
			switch {
			case log != "":
				resolved, err = resolveLog(log, witnesses, args)
			case len(args) == 0:
				err = errors.New("give a DID, or --log FILE")
			default:
				resolved, err = a.checker(allowPrivate).Resolve(cmd.Context(), args[0])
			}
			a.json = true
			if bad, ok := errors.AsType[invalidLog](err); ok {
				a.log.Error("the log does not verify", "cause", bad.error)
				return verdict(a.show(bad.result(), nil), false)
			} else if err != nil {
				return err
			}
			return a.show(resolved, nil)
		},
	}
	resolve.Flags().StringVar(&log, "log", "", "a did.jsonl `FILE` to verify, with no network")
	resolve.Flags().StringVar(&witnesses, "witness", "", "its witnesses' `FILE` (default: did-witness.json beside it)")
	resolve.Flags().BoolVar(&allowPrivate, "allow-private-targets", false, "for development: fetch from private addresses")
	cmd := &cobra.Command{Use: "did", Short: "Resolve DIDs"}
	cmd.AddCommand(resolve)
	return a.withNode(cmd)
}

type invalidLog struct{ error }

// result is a failure as W3C DID Resolution gives it.
func (e invalidLog) result() any {
	return struct {
		Document jsontext.Value    `json:"didDocument"`
		Metadata map[string]string `json:"didResolutionMetadata"`
	}{Metadata: map[string]string{"error": "invalidDid", "detail": e.Error()}}
}

func resolveLog(path, witnessPath string, dids []string) (did.Resolution, error) {
	lines, err := readFile(path, did.MaxLog)
	if err != nil {
		return did.Resolution{}, err
	}
	witnesses, err := readFile(cmp.Or(witnessPath, filepath.Join(filepath.Dir(path), "did-witness.json")), did.MaxLog)
	if err != nil && (witnessPath != "" || !errors.Is(err, fs.ErrNotExist)) {
		return did.Resolution{}, err
	}
	log, err := did.VerifyLog(lines, witnesses, time.Now())
	if err == nil && len(dids) > 0 && !log.Named(dids[0]) {
		err = fmt.Errorf("it is the log of %s", log.DID())
	}
	if err != nil {
		return did.Resolution{}, invalidLog{err}
	}
	return log.Resolution(), nil
}
