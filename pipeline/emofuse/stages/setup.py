"""The files under features/index/setup, through which DVC sees what else decides each stage."""

from emofuse.cache.store import Store
from emofuse.errors import UserError
from emofuse.extractors import registry
from emofuse.extractors.locate import identity, locate
from emofuse.extractors.spec import Spec
from emofuse.files import write_json
from emofuse.prepare.preparation import KINDS, Preparation
from emofuse.project import Project
from emofuse.provenance import library_versions
from emofuse.settings import MODALITIES, Settings


def write(project: Project, settings: Settings, modalities: list[str], synthetic: bool) -> None:
    """Put what DVC can't see (library versions, weights) into files, so that a change in it reruns the right stages."""
    store, setup = Store(project.store), project.index / "setup"
    found, missing, each = {}, [], settings.each_corpus().values()
    for spec in (spec for spec in registry.all_chosen(settings) if spec.modality in modalities):
        try:
            copies = [registry.known(alone)[spec.name] for alone in each] if spec.file else [spec]  # a file a corpus
            found[spec] = [identity(own, locate(own, project.root, store.digest)) for own in copies]
        except UserError as error:
            missing.append(str(error))
    if missing:
        raise UserError("\n".join(missing))
    for modality in MODALITIES:
        specs = registry.chosen(settings, modality) if modality in modalities else []
        decoded = any(not spec.file for spec in specs)
        preparation = Preparation.of(modality, settings, project.root, store.digest).identity if decoded else None
        write_json(setup / f"{KINDS[modality]}.json", preparation)
        extractors = [_described(spec) | own for spec in specs for own in found[spec]]
        tuning = any(spec.fitted == "labels" for spec in specs) and settings.tuning.model_dump()
        tables = any(spec.file for spec in specs) and [
            alone.corpus.model_dump(include={"encoding", "columns"}) for alone in each
        ]
        decided = {
            "extractors": extractors,
            "tuning": tuning,
            "tables": tables,
            "task": (tuning or tables) and settings.task,
        }
        write_json(setup / f"{modality}.json", decided | library_versions("h5py"))
    libraries = library_versions("torch", "numpy", "scipy", "scikit-learn")
    write_json(setup / "training.json", {"synthetic": synthetic, **libraries})


def _described(spec: Spec) -> dict[str, object]:
    """A feature file is named from the corpus's folder, so that moving the corpus reruns nothing."""
    fields = {name: getattr(spec, name) for name in ("name", "encoder", "fitted", "precisions")}
    return fields | {"model": spec.file or spec.model}
