-- Argo CD's health check for a Plugin, and for any kind whose CRD comes with a plugin.
-- Argo CD leaves out Lua's string and math libraries, so this uses neither.

local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end

local function holds(name)
  return conditions[name] ~= nil and conditions[name].status == "True"
end

local function health(name, condition)
  return { status = name, message = condition.message }
end

-- First, since a paused subject's observedGeneration and other conditions stay as they were.
-- The reason tells the host's condition from one that a plugin has given the same name.
if holds("Paused") and conditions.Paused.reason == "ReconcilePaused" then
  return health("Suspended", conditions.Paused)
end

local ready = conditions.Ready
if ready == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for Peapod to report on the current spec" }
end
if holds("Stalled") then
  return health("Degraded", conditions.Stalled)
end
if holds("Ready") then
  return health("Healthy", ready)
end

-- What needs a person is Degraded, even if the host keeps trying. A sync that waits for
-- a Progressing object never ends, and so keeps out the commit that would mend it.
if obj.apiVersion == "peapod.dev/v1alpha1" and obj.kind == "Plugin" then
  local passing = {
    Suspended = "Suspended",
    Terminating = "Progressing",
    Unavailable = "Progressing",
    WaitingForReplicas = "Progressing",
    WaitingForShard = "Progressing",
  }
  return health(passing[ready.reason] or "Degraded", ready)
end
local lasting = { Contested = "Degraded", Forbidden = "Degraded", NotServed = "Degraded" }
return health(lasting[ready.reason] or "Progressing", ready)
