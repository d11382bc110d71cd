package main

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// kinds maps a listing under /api/vcenter to the type of its objects.
var kinds = map[string]string{
	"cluster":    "ClusterComputeResource",
	"datacenter": "Datacenter",
	"datastore":  "Datastore",
	"folder":     "Folder",
	"host":       "HostSystem",
	"vm":         "VirtualMachine",
}

// inventory serves the read-only listings that the simulator lacks.
type inventory struct{ registry *simulator.Registry }

func (v inventory) register(mux *http.ServeMux) {
	for kind := range kinds {
		mux.HandleFunc("GET /api/vcenter/"+kind, func(w http.ResponseWriter, r *http.Request) {
			reply(w, http.StatusOK, v.list(kind, r.URL.Query()))
		})
		mux.HandleFunc("GET /api/vcenter/"+kind+"/{id}", func(w http.ResponseWriter, r *http.Request) {
			found := v.list(kind, url.Values{kind + "s": {r.PathValue("id")}})
			if len(found) == 0 {
				fail(w, http.StatusNotFound, "NOT_FOUND")
				return
			}
			delete(found[0], kind)
			reply(w, http.StatusOK, found[0])
		})
	}
}

func (v inventory) list(kind string, filters url.Values) []object {
	found := []object{}
	for _, entity := range v.registry.All(kinds[kind]) {
		if v.matches(entity, filters) {
			found = append(found, summary(kind, entity))
		}
	}
	slices.SortFunc(found, func(a, b object) int { return strings.Compare(a[kind].(string), b[kind].(string)) })
	return found
}

// matches knows the filter "names", and those that name the object or something it lies in.
func (v inventory) matches(entity mo.Entity, filters url.Values) bool {
	if names := filters["names"]; names != nil && !slices.Contains(names, entity.Entity().Name) {
		return false
	}
	lineage := v.lineage(entity)
	for kind := range kinds {
		ids := filters[kind+"s"]
		if ids != nil && !slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(lineage, id) }) {
			return false
		}
	}
	return true
}

func (v inventory) lineage(entity mo.Entity) []string {
	ids := []string{entity.Reference().Value}
	parents := []*types.ManagedObjectReference{entity.Entity().Parent}
	if vm, ok := entity.(*simulator.VirtualMachine); ok {
		parents = append(parents, vm.Runtime.Host)
	}
	for _, parent := range parents {
		if parent != nil {
			ids = append(ids, v.lineage(v.registry.Get(*parent).(mo.Entity))...)
		}
	}
	return ids
}

func summary(kind string, entity mo.Entity) object {
	entry := object{kind: entity.Reference().Value, "name": entity.Entity().Name}
	if vm, ok := entity.(*simulator.VirtualMachine); ok {
		entry["power_state"] = strings.ToUpper(strings.Replace(string(vm.Runtime.PowerState), "powered", "powered_", 1))
		entry["cpu_count"] = vm.Config.Hardware.NumCPU
		entry["memory_size_MiB"] = vm.Config.Hardware.MemoryMB
	}
	return entry
}
