from setuptools import find_namespace_packages, setup

setup(
    cffi_modules=["native/build_ffi.py:builder"],
    packages=[*find_namespace_packages("app", include=["fightcam*"]), "fightcam.models"],
    package_dir={"": "app", "fightcam.models": "models"},
    package_data={
        "fightcam.models": ["*.tflite", "*.npz", "*.md"],
        "": ["templates/*", "static/*", "py.typed"],
    },
)
