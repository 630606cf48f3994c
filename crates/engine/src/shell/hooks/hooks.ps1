# PowerShell. marks.rs says what each mark means.
#
# The host calls `prompt`, then `PSConsoleHostReadLine` for the line to run. We answer the trigger
# with the command's text, so the host runs that as if it had been typed. An alias comes before a
# function of the same name, so both hooks outlive whatever redefines the functions.

# Prints a mark for each argument, all at once.
function global:__tmcp_mark {
    if ($global:__tmcp_pause) { [Threading.Thread]::Sleep($global:__tmcp_pause) }
    $marks = -join $(foreach ($text in $args) { "$([char]27)]7331;$global:__tmcp_key;$text$([char]7)" })
    # A Windows console's code page may lack the letters of a folder's name.
    $encoding = [Console]::OutputEncoding
    $switch = $encoding.CodePage -ne 65001 -and [Text.Encoding]::UTF8.GetByteCount($marks) -gt $marks.Length
    if ($switch) { [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false) }
    [Console]::Write($marks)
    if ($switch) { [Console]::OutputEncoding = $encoding }
}

function global:__tmcp_newest_error {
    if ($global:Error.Count) { $global:Error[0] }
}

# PowerShell has only success or failure, and the code of the last program that it ran.
function global:__tmcp_code($succeeded) {
    $last = Get-History -Count 1
    if ($last -and $last.Id -ne $global:__tmcp_last_id -and $last.ExecutionStatus -eq 'Stopped') { return 130 }
    if ($succeeded) { return 0 }
    $code = Get-Variable LASTEXITCODE -Scope Global -ValueOnly -ErrorAction Ignore
    $raised = -not [object]::ReferenceEquals((__tmcp_newest_error), $global:__tmcp_last_error)
    # Before 7.2, a program's redirected stderr counts as an error, even if the program succeeds.
    $newest = (__tmcp_newest_error) -as [Management.Automation.ErrorRecord]
    $stderr = $raised -and $newest -and $newest.FullyQualifiedErrorId -like 'NativeCommandError*'
    if ($stderr -and $null -ne $code -and $ErrorActionPreference -ne 'Stop') { return $code }
    if ($code -and (-not $raised -or $code -ne $global:__tmcp_last_code)) { $code } else { 1 }
}

function global:__tmcp_prompt {
    $succeeded = $global:?
    $here = $ExecutionContext.SessionState.Path.CurrentFileSystemLocation.ProviderPath -replace '(?s).*\p{Cc}.*'
    # Together, since a trigger that was typed between them would seem to have been passed over.
    $marks = @($global:__tmcp_greeting)
    $global:__tmcp_greeting = @()
    if ($global:__tmcp_reading -eq $false) { $marks += "end;$(__tmcp_code $succeeded);$here" }
    __tmcp_mark @marks 'prompt;0'
    # The user's prompt may show $?, and this is the one way to make it false.
    if (-not $succeeded) { Write-Error '' -ErrorAction Ignore }
    if ($function:prompt) { & $function:prompt }
}

# Returns the line to run, or nothing if there is no command for this shell. common.sh says why
# the key is checked.
function global:__tmcp_fetch {
    if ($global:__tmcp_near) {
        __tmcp_mark fetch
        $script = [IO.File]::ReadAllText("$global:__tmcp_folder/command")
    } else {
        __tmcp_mark send
        $encoded = [Text.StringBuilder]::new()
        while ($null -ne ($line = [Console]::ReadLine()) -and $line -ne ' :') {
            if ($line.StartsWith(' : ')) { $null = $encoded.Append($line.Substring(3)) }
        }
        $script = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($encoded.ToString()))
    }
    $global:__tmcp_next = ''
    if ($script) { try { Invoke-Expression $script } catch { } }
    $ours = $global:__tmcp_key -replace '\d+$', '*'
    if ($global:__tmcp_next -eq $global:__tmcp_key -or $global:__tmcp_next -notlike $ours) { return }
    $global:__tmcp_key = $global:__tmcp_next
    # Given an unfinished command, the host would ask for more.
    $errors = $null
    $null = [Management.Automation.Language.Parser]::ParseInput($global:__tmcp_text, [ref]$null, [ref]$errors)
    if ($errors) { 'Invoke-Expression $__tmcp_text' }
    elseif ($global:__tmcp_text.Trim()) { $global:__tmcp_text }
    else { '$null' }
}

function global:__tmcp_read {
    if ($global:__tmcp_private -eq '1' -and (Get-Module PSReadLine)) {
        Set-PSReadLineOption -HistorySaveStyle SaveNothing
    }
    $global:__tmcp_reading = $true
    __tmcp_mark ready
    try { $line = & $function:PSConsoleHostReadLine } finally { $global:__tmcp_reading = $false }
    $mark = 'typed'
    if ("$line".Length -ge 5 -and -not "$line".Trim(' ')) {
        $line, $mark = (__tmcp_fetch), 'begin'
        if (-not $line) { $line, $mark = '$null', 'skip' }
    }
    __tmcp_note
    if ("$line".Trim()) { __tmcp_mark $mark }
    $line
}

# Notes how things stand before a command, for __tmcp_code.
function global:__tmcp_note {
    $global:__tmcp_last_id = Get-History -Count 1 | ForEach-Object Id
    $global:__tmcp_last_error = __tmcp_newest_error
    $global:__tmcp_last_code = Get-Variable LASTEXITCODE -Scope Global -ValueOnly -ErrorAction Ignore
}

# The host calls the alias only if there is such a function, which without PSReadLine there is not.
if (-not (Test-Path function:PSConsoleHostReadLine)) {
    function global:PSConsoleHostReadLine { $Host.UI.ReadLine() }
}
Set-Alias prompt __tmcp_prompt -Scope Global
Set-Alias PSConsoleHostReadLine __tmcp_read -Scope Global

# sshd on Windows uses the system's console, which sends a mark at once and text a frame later. So there
# each mark waits for the text.
$global:__tmcp_pause = if ($global:__tmcp_direct -ne '1' -and $env:OS -eq 'Windows_NT') { 50 } else { 0 }
$global:__tmcp_reading = $false
$global:__tmcp_near = [int]($global:__tmcp_direct -eq '1' -and [IO.File]::Exists("$global:__tmcp_folder/command"))
if ($global:__tmcp_private -eq '1' -and [IO.File]::Exists("$global:__tmcp_folder/command")) {
    # For a nested bash or zsh.
    $env:HISTFILE = "$global:__tmcp_folder/history"
}
__tmcp_note
if ($global:__tmcp_nested -eq '1') {
    __tmcp_mark "login;$env:SSH_CONNECTION;$([Environment]::UserName)@$([Net.Dns]::GetHostName())"
}
$global:__tmcp_greeting = "hello;1;$global:__tmcp_near"
