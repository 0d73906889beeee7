from hohonet.tasks.layout.objective import LayoutObjective


class RingObjective(LayoutObjective):
    def losses(self, outputs, batch):
        return {"angles": (outputs["angles"] - batch["boundary"].abs()).square().mean()}
