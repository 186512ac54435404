package main

import "github.com/spf13/cobra"

func (a *app) mandateCommands() []*cobra.Command { return nil }
