# -Login runs Apple's profile, which puts the system's folders first. Those that it overtook go back in front of them.
$env:PATH = & {
    $folders = $env:PATH -split ':'
    $own = @($global:__tmcp_front -split ':' | Where-Object { $_ -and $folders -ccontains $_ })
    ($folders | ForEach-Object { if ($_ -cmatch '^/usr(/local)?/bin$') { $own }; $_ } | Select-Object -Unique) -join ':'
}
