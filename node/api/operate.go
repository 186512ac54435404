package api

import (
	"context"
	"net/http"
	"time"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/node/backup"
	"github.com/surety-network/surety/node/doctor"
	"github.com/surety-network/surety/store"
)

// BackupPath is where the operator gets a backup, as a zip file.
const BackupPath = "/v1/admin/backup"

const maxFaults = 100

// Diagnosis is the result of the doctor's checks.
type Diagnosis struct {
	Findings []doctor.Finding `json:"findings"`
}

// Checked is the result of reading the whole store.
type Checked struct {
	OK     bool     `json:"ok"`
	Keys   int      `json:"keys"`
	Faults []string `json:"faults" doc:"The first 100."`
}

// MountOperations adds the doctor, the check of the store, backups and metrics.
func (a *API) MountOperations(patient doctor.Patient, db *store.DB, j *journal.Journal) {
	Route(a.Admin, "GET /v1/admin/doctor", "Check reachability, clock, disk and keys",
		func(context.Context, *struct{}) (Diagnosis, error) {
			return Diagnosis{patient.Examine(time.Now())}, nil
		})
	Route(a.Admin, "GET /v1/admin/fsck", "Check everything in the store", func(context.Context, *struct{}) (c Checked, err error) {
		fault := func(err error) {
			if len(c.Faults) < maxFaults {
				c.Faults = append(c.Faults, err.Error())
			}
		}
		if c.Keys, err = db.Check(fault); err != nil {
			fault(err)
		}
		patient.Feeds.Audit(fault)
		verdict, err := j.Verify()
		if err == nil && !verdict.OK {
			c.Faults = append(c.Faults, "the journal: "+verdict.Detail)
		}
		c.OK = len(c.Faults) == 0
		return c, err
	})
	a.Mux.Handle("GET /metrics", adminOnly(a.Metrics.Handler()))
	a.Mux.Handle("GET "+BackupPath, adminOnly(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/zip")
		if err := backup.Write(w, patient.Dir, db); err != nil {
			a.log.Error("a backup failed", "cause", err)
			panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
		}
	})))
}
