package cli

import (
	"cmp"
	"fmt"
	"strings"

	"podtriage/internal/safetext"
)

const bashScript = `# bash completion for podtriage. Load it with: source <(podtriage completion bash)
_podtriage() {
    local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD-1]} command= words= flags= files= i
    # bash splits --flag=value into three words.
    if [[ $cur == = ]]; then cur=; elif [[ $prev == = ]]; then prev=${COMP_WORDS[COMP_CWORD-2]}; fi
    for ((i = 1; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
            %s) ((i++)); [[ ${COMP_WORDS[i]} == = ]] && ((i++)) ;;
            -*) ;;
            *) command=${COMP_WORDS[i]}; break ;;
        esac
    done
    case $command in
%s    esac
    [[ $command ]] || words='%s'
    [[ $cur == -* ]] && words=$flags files=
    case $prev in
%s    esac
    COMPREPLY=($(compgen -W "$words" -- "$cur"))
    if [[ $files ]]; then compopt -o default; fi
}
complete -F _podtriage podtriage
`

func bashCompletion() string {
	assign := func(c choices) string {
		if c.files {
			return "words= files=1"
		}
		return "words='" + c.spaced() + "' files="
	}
	var byCommand, byFlag strings.Builder
	flags := allFlags()
	for _, cmd := range commandsLastDefault() {
		var names []string
		for _, f := range flags {
			if f.offeredFor(cmd) {
				names = append(names, "--"+f.name)
			}
		}
		fmt.Fprintf(&byCommand, "        %s) %s flags='%s' ;;\n", cmp.Or(cmd.Name, "*"), assign(cmd.operands.choices), strings.Join(names, " "))
	}
	for _, f := range flags {
		if f.takesValue() {
			fmt.Fprintf(&byFlag, "        %s) %s ;;\n", strings.Join(f.spellings(), "|"), assign(f.choices))
		}
	}
	return fmt.Sprintf(bashScript, valuedSpellings("|"), &byCommand, strings.Join(commandNames(), " "), &byFlag)
}

const zshScript = `#compdef podtriage
# zsh completion for podtriage. Load it, after compinit, with: source <(podtriage completion zsh)
_podtriage_commands() {
    local -a names=(
%s    )
    _describe command names
}

_podtriage() {
    local name i
    for ((i = 2; i < CURRENT; i++)); do
        case $words[i] in
            %s) ((i++)) ;;
            -*) ;;
            *) name=$words[i]; break ;;
        esac
    done
    case $name in
%s    esac
}

if [[ $funcstack[1] == _podtriage ]]; then _podtriage "$@"; else compdef _podtriage podtriage; fi
`

func zshCompletion() string {
	var names, cases strings.Builder
	for _, cmd := range commandsLastDefault() {
		specs := []string{"1: :_podtriage_commands", "*:TARGET:()"}
		if cmd.Name != "" {
			fmt.Fprintf(&names, "        %s\n", safetext.ShellWord(cmd.Name+":"+cmd.summary))
			specs = []string{"1:command:()", "*:argument:" + zshAction(cmd.operands.choices)}
		}
		for _, f := range allFlags() {
			if f.offeredFor(cmd) {
				specs = append(specs, zshSpecs(f)...)
			}
		}
		fmt.Fprintf(&cases, "        %s) _arguments -s", cmp.Or(cmd.Name, "*"))
		for _, spec := range specs {
			fmt.Fprintf(&cases, " \\\n            %s", safetext.ShellWord(spec))
		}
		cases.WriteString(" ;;\n")
	}
	return fmt.Sprintf(zshScript, &names, valuedSpellings("|"), &cases)
}

func zshSpecs(f flag) []string {
	value, usage := f.describe()
	rest := "[" + strings.NewReplacer("[", `\[`, "]", `\]`, ":", `\:`).Replace(usage) + "]"
	var afterLong, afterShort string
	if f.takesValue() {
		afterLong = "="
		afterShort = "+"
		rest += ":" + value + ":" + zshAction(f.choices)
	}
	specs := []string{"*--" + f.name + afterLong + rest}
	if f.short != "" {
		specs = append(specs, "*-"+f.short+afterShort+rest)
	}
	return specs
}

func zshAction(c choices) string {
	switch {
	case c.files:
		return "_files"
	case c.words != nil:
		return "(" + c.spaced() + ")"
	}
	return "()"
}

const fishScript = `# fish completion for podtriage. Load it with: podtriage completion fish | source
function __podtriage_in --description 'Whether the command so far is one of these; TARGET for the default run'
    set -l skip
    for word in (commandline -opc)[2..]
        if set -q skip[1]
            set skip
        else if contains -- $word %s
            set skip 1
        else if not string match -q -- '-*' $word
            contains -- $word %s; or set word TARGET
            contains -- $word $argv
            return
        end
    end
    contains NOTHING $argv
end

complete -c podtriage -f
`

func fishCompletion() string {
	var script strings.Builder
	fmt.Fprintf(&script, fishScript, valuedSpellings(" "), strings.Join(commandNames(), " "))
	for _, cmd := range Commands() {
		fmt.Fprintf(&script, "complete -c podtriage -n '__podtriage_in NOTHING' -a %s -d %s\n", cmd.Name, safetext.ShellWord(cmd.summary))
		if action := fishAction(cmd.operands.choices); action != "" {
			fmt.Fprintf(&script, "complete -c podtriage -n '__podtriage_in %s'%s\n", cmd.Name, action)
		}
	}
	for _, f := range allFlags() {
		script.WriteString("complete -c podtriage -n '__podtriage_in")
		for _, cmd := range commands() {
			if f.offeredFor(cmd) {
				script.WriteString(" " + cmp.Or(cmd.Name, "NOTHING TARGET"))
			}
		}
		script.WriteString("' -l " + f.name)
		if f.short != "" {
			script.WriteString(" -s " + f.short)
		}
		if f.choices.files {
			script.WriteString(" -r")
		} else if f.takesValue() {
			script.WriteString(" -x")
		}
		_, usage := f.describe()
		fmt.Fprintf(&script, "%s -d %s\n", fishAction(f.choices), safetext.ShellWord(usage))
	}
	return script.String()
}

func fishAction(c choices) string {
	switch {
	case c.files:
		return " -F"
	case c.words != nil:
		return " -a '" + c.spaced() + "'"
	}
	return ""
}
