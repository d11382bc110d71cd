class FilterModule:
    def filters(self):
        return {"changing": lambda value: f"first {value}"}
