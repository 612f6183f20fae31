package main

import (
	"time"

	peapod "peapod.dev/sdk"
)

const (
	forbid  = "Forbid"
	replace = "Replace"
)

type Spec struct {
	_ struct{} `description:"Starts a Job at each time on a schedule."`

	Schedule                   string      `json:"schedule" minLength:"1" maxLength:"256" description:"Five cron fields, a word such as @daily, or an interval such as @every 90s."`
	TimeZone                   string      `json:"timeZone" default:"UTC" maxLength:"64" description:"The schedule's zone, such as Europe/Paris."`
	Suspend                    bool        `json:"suspend" default:"false" description:"Starts no more Jobs, and leaves running ones alone."`
	ConcurrencyPolicy          string      `json:"concurrencyPolicy" default:"Allow" enum:"Allow,Forbid,Replace" description:"While a Job runs, whether the next joins it, waits for it or replaces it."`
	StartingDeadlineSeconds    *int32      `json:"startingDeadlineSeconds,omitempty" minimum:"1" description:"How late a Job may start. By default there is no limit."`
	SuccessfulJobsHistoryLimit int         `json:"successfulJobsHistoryLimit" default:"3" minimum:"0" maximum:"1000" description:"How many Jobs that succeeded are kept."`
	FailedJobsHistoryLimit     int         `json:"failedJobsHistoryLimit" default:"1" minimum:"0" maximum:"1000" description:"How many Jobs that failed are kept."`
	JobTemplate                JobTemplate `json:"jobTemplate" description:"What each Job is made from. An edit affects only later Jobs."`
}

type JobTemplate struct {
	Metadata struct {
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata,omitzero"`
	Spec peapod.Object `json:"spec" description:"A Job's spec."`
}

type Status struct {
	Active           []string  `json:"active,omitempty" description:"The Jobs that have not finished."`
	LastScheduleTime time.Time `json:"lastScheduleTime,omitzero" description:"The latest slot that got a Job."`
	NextScheduleTime time.Time `json:"nextScheduleTime,omitzero" description:"The next slot, unless the Cron is suspended."`
}

type context = peapod.Context[Spec, Status]
