<#
.SYNOPSIS
Registers a scheduled task that runs Spectide in the session of the user who runs OPUS.

.DESCRIPTION
DDE reaches OPUS only from the same desktop, and a service has neither that nor the user's mapped
drives. Run this as that user. A watch starts at each logon and resumes its run. A rig starts only
with Start-ScheduledTask, since a robot should move only when someone tells it to.

.EXAMPLE
.\Register-SpectideTask.ps1 -Watch D:\Data -Model D:\Spectide\model.onnx -Run D:\Spectide\runs\today

.EXAMPLE
.\Register-SpectideTask.ps1 -Rig D:\Spectide\rig.toml -Run D:\Spectide\runs\night
#>
param(
    [Parameter(Mandatory, ParameterSetName = 'Watch')] [string] $Watch,
    [Parameter(Mandatory, ParameterSetName = 'Watch')] [string] $Model,
    [Parameter(Mandatory, ParameterSetName = 'Rig')] [string] $Rig,
    [Parameter(Mandatory)] [string] $Run,
    [string] $Options = '',
    [string] $Spectide = 'C:\Spectide\Scripts\spectide.exe',
    [string] $Name = 'Spectide'
)
$ErrorActionPreference = 'Stop'

function Format-Path([string] $Path) {
    $full = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path)
    # A backslash ahead of the closing quote would escape it.
    '"' + ($full -replace '(\\+)$', '$1$1') + '"'
}

$user = [Security.Principal.WindowsIdentity]::GetCurrent().Name
$task = @{
    TaskName  = $Name
    Principal = New-ScheduledTaskPrincipal -UserId $user -LogonType Interactive
    # By default a task runs at low priority, and is ended after three days or on battery power.
    Settings  = New-ScheduledTaskSettingsSet -Priority 4 -ExecutionTimeLimit ([TimeSpan]::Zero) `
        -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries -MultipleInstances IgnoreNew
}
if ($Watch) {
    $command = "watch $(Format-Path $Watch) -m $(Format-Path $Model)"
    $task.Trigger = New-ScheduledTaskTrigger -AtLogOn -User $user
}
else {
    $command = "run $(Format-Path $Rig)"
}
$task.Action = New-ScheduledTaskAction -Execute (Resolve-Path -LiteralPath $Spectide).ProviderPath `
    -Argument "$command -o $(Format-Path $Run) $Options"
Register-ScheduledTask @task
