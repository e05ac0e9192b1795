# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_ringfold_global_optspecs
    string join \n h/help V/version
end

function __fish_ringfold_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_ringfold_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_ringfold_using_subcommand
    set -l cmd (__fish_ringfold_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c ringfold -n "__fish_ringfold_needs_command" -s h -l help -d 'Print help'
complete -c ringfold -n "__fish_ringfold_needs_command" -s V -l version -d 'Print version'
complete -c ringfold -n "__fish_ringfold_needs_command" -f -a "run" -d 'Start a program with ringfold serving its MPI collectives'
complete -c ringfold -n "__fish_ringfold_needs_command" -f -a "bench" -d 'Time collectives beside the vendor\'s'
complete -c ringfold -n "__fish_ringfold_needs_command" -f -a "check" -d 'Compare results bit for bit with a serial reference'
complete -c ringfold -n "__fish_ringfold_needs_command" -f -a "plan" -d 'Count the steps and bytes of a call, and model its time, without running it'
complete -c ringfold -n "__fish_ringfold_needs_command" -f -a "tune" -d 'Measure the latency and bandwidth between nodes, and print the setting for them'
complete -c ringfold -n "__fish_ringfold_needs_command" -f -a "diff" -d 'Show where the records of two jobs first differ'
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -l procs -l mpi -d 'Processor grid such as 3.6.4.4, or `flat` for one ring [variable: RINGFOLD_PROCS]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -l sum -d 'Summation rule: ordered, relay or exact [variable: RINGFOLD_SUM]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -l transport -d '`auto` shares memory within a node, `mpi` never does [variable: RINGFOLD_TRANSPORT]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -l network -d 'Latency and bandwidth to fit schedules to, such as 2us,12.5GB/s [variable: RINGFOLD_NETWORK]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -l timeout -d 'Make a longer wait for a peer an error [variable: RINGFOLD_TIMEOUT]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -l record -d 'Write a digest of every call to this directory, for `diff` [variable: RINGFOLD_RECORD]' -r -F
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -l cuda-aware -d 'Hand device pointers to a CUDA-aware MPI [variable: RINGFOLD_CUDA_AWARE]'
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -l register-all -d 'Keep every GPU buffer mapped, in a program that never frees any [variable: RINGFOLD_REGISTER_ALL]'
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -l checksum -d 'Verify every message between processes, which then share no memory [variable: RINGFOLD_CHECKSUM]'
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -l report -d 'At the end, list the calls, bytes and time of each collective [variable: RINGFOLD_REPORT]'
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -l strict -d 'Refuse a call that would be passed on with a warning [variable: RINGFOLD_STRICT]'
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -l watch -d 'Only report or record, and leave every call to the vendor\'s MPI [variable: RINGFOLD_WATCH]'
complete -c ringfold -n "__fish_ringfold_using_subcommand run" -s h -l help -d 'Print help'
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l collective -d 'Collectives, such as broadcast or all-gather, separated by commas, or `all`' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -s b -l minbytes -d 'Smallest size, such as 8, 4K, 13M or 1.5G' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -s e -l maxbytes -d 'Largest size [default: 128M, or less for many threads]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -s f -l stepfactor -d 'Multiply the size by this at each step [default: 4]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -s i -l stepbytes -d 'Add this at each step instead' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -s n -l iters -d 'Timed rounds at each size' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -s w -l warmup-iters -d 'Untimed rounds before them' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -s d -l datatype -d 'Element types, separated by commas, or `all`' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -s o -l op -d 'Operations, separated by commas, or `all`' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l plot -d 'Also draw latency and bandwidth against size' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l ranks -d 'Ranks to run as threads [default: as many as the grid or the launcher has]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l libmpi -d 'MPI library to load [default: the one on LD_LIBRARY_PATH, or else the launcher\'s own]' -r -F
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l procs -l mpi -d 'Processor grid such as 3.6.4.4, or `flat` for one ring [variable: RINGFOLD_PROCS]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l sum -d 'Summation rule: ordered, relay or exact [variable: RINGFOLD_SUM]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l transport -d '`auto` shares memory within a node, `mpi` never does [variable: RINGFOLD_TRANSPORT]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l network -d 'Latency and bandwidth to fit schedules to, such as 2us,12.5GB/s [variable: RINGFOLD_NETWORK]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l timeout -d 'Make a longer wait for a peer an error [variable: RINGFOLD_TIMEOUT]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l json -d 'Print one JSON document instead of the table'
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l device -d 'Put the buffers on a GPU'
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l cuda-aware -d 'Hand device pointers to a CUDA-aware MPI [variable: RINGFOLD_CUDA_AWARE]'
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l register-all -d 'Keep every GPU buffer mapped, in a program that never frees any [variable: RINGFOLD_REGISTER_ALL]'
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -l checksum -d 'Verify every message between processes, which then share no memory [variable: RINGFOLD_CHECKSUM]'
complete -c ringfold -n "__fish_ringfold_using_subcommand bench" -s h -l help -d 'Print help'
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -s e -l maxbytes -d 'Largest vector; most types and operations stop well below it' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -s d -l datatype -d 'Element types, separated by commas, or `all`' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -s o -l op -d 'Operations, separated by commas, or `all`' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -l seed -d 'Chooses the inputs, the chunks, the roots, and which calls are in place or blocking' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -l ranks -d 'Ranks to run as threads [default: as many as the grid or the launcher has]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -l libmpi -d 'MPI library to load [default: the one on LD_LIBRARY_PATH, or else the launcher\'s own]' -r -F
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -l procs -l mpi -d 'Processor grid such as 3.6.4.4, or `flat` for one ring [variable: RINGFOLD_PROCS]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -l sum -d 'Summation rule: ordered, relay or exact [variable: RINGFOLD_SUM]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -l transport -d '`auto` shares memory within a node, `mpi` never does [variable: RINGFOLD_TRANSPORT]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -l network -d 'Latency and bandwidth to fit schedules to, such as 2us,12.5GB/s [variable: RINGFOLD_NETWORK]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -l timeout -d 'Make a longer wait for a peer an error [variable: RINGFOLD_TIMEOUT]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -l device -d 'Put the buffers on a GPU'
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -l cuda-aware -d 'Hand device pointers to a CUDA-aware MPI [variable: RINGFOLD_CUDA_AWARE]'
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -l register-all -d 'Keep every GPU buffer mapped, in a program that never frees any [variable: RINGFOLD_REGISTER_ALL]'
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -l checksum -d 'Verify every message between processes, which then share no memory [variable: RINGFOLD_CHECKSUM]'
complete -c ringfold -n "__fish_ringfold_using_subcommand check" -s h -l help -d 'Print help'
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l procs -l mpi -d 'Processor grid such as 3.6.4.4, or `flat` for one ring [variable: RINGFOLD_PROCS]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l ranks -d 'Ranks in the job [default: as many as the grid or the launcher has]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l bytes -d 'Size of the whole vector, such as 8, 4K, 13M or 1.5G' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l collective -d 'Collective, such as broadcast or all-gather' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l sum -d 'Summation rule: ordered, relay or exact [variable: RINGFOLD_SUM]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l network -d 'Latency and bandwidth to fit schedules to, such as 2us,12.5GB/s [variable: RINGFOLD_NETWORK]' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -s d -l type -l datatype -d 'Element type' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l ranks-per-node -d 'Consecutive ranks that share a node' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l latency -d 'Microseconds from node to node' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l bandwidth -d 'GB/s of a node\'s link, which its ranks share' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l local-latency -d 'Microseconds from rank to rank within a node' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l local-bandwidth -d 'GB/s that each rank has within a node' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l overhead -d 'Microseconds that a rank spends on sending a message, or on receiving one' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l lattice -d 'Periodic lattice such as 48.48.48.96, with an extent for each axis of the grid' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l site-bytes -d 'Bytes at each site; the default is a spinor of 12 complex doubles' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l halo-width -d 'Sites that the stencil reaches along each dimension' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -l json -d 'Print one JSON document instead of the table'
complete -c ringfold -n "__fish_ringfold_using_subcommand plan" -s h -l help -d 'Print help'
complete -c ringfold -n "__fish_ringfold_using_subcommand tune" -l libmpi -d 'MPI library to load [default: the one on LD_LIBRARY_PATH, or else the launcher\'s own]' -r -F
complete -c ringfold -n "__fish_ringfold_using_subcommand tune" -s h -l help -d 'Print help'
complete -c ringfold -n "__fish_ringfold_using_subcommand diff" -l baseline -d 'Set aside the sites that differ between A and this repeat of it' -r -F
complete -c ringfold -n "__fish_ringfold_using_subcommand diff" -l ignore -d 'Expect differences at these sites: MODULE+0xOFFSET, a function or a module, with * for anything' -r
complete -c ringfold -n "__fish_ringfold_using_subcommand diff" -l ignore-file -d 'Expect differences at the sites in this file, one on a line' -r -F
complete -c ringfold -n "__fish_ringfold_using_subcommand diff" -l json -d 'Print JSON'
complete -c ringfold -n "__fish_ringfold_using_subcommand diff" -s h -l help -d 'Print help'
