package main

import "github.com/spf13/cobra"

func (a *app) examCommands() []*cobra.Command { return nil }
