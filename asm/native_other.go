//go:build !amd64 || purego

package asm

func native() []*Tier { return nil }
