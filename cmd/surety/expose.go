package main

import "github.com/spf13/cobra"

func (a *app) exposeCommands() []*cobra.Command { return nil }
